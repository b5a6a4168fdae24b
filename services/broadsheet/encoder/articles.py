"""CatalogService: checks articles, encodes them and writes them to the catalogue stream."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from broadsheet import limits
from broadsheet.arrays import key_of
from broadsheet.bundle.manifest import Release
from broadsheet.bundle.runtime import Device
from broadsheet.catalog.checks import check_article
from broadsheet.catalog.records import (
    article_entry,
    removal_entries,
    withdrawal_entry,
)
from broadsheet.encoder.vectors import CHUNK, ArticleEncoder
from broadsheet.progress import track
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_count, check_names
from broadsheet.streams.interface import CATALOG
from broadsheet.v1 import catalog_pb2 as messages

_EXPIRED_KEPT = 90 * 86_400.0  # so long, a click on an expired article still shapes its reader's feed
_OTHER_VECTORS_KEPT = 86_400.0  # time to finish a change of bundle, or to go back
_PRUNED_AT_ONCE = 2_000


class CatalogServicer:
    def __init__(
        self, release: Release, device: Device, replica: Replica, clock: Callable[[], float]
    ) -> None:
        thread = ThreadPoolExecutor(1, thread_name_prefix="text")
        self._encoders = [
            ArticleEncoder(bundle, device, replica.catalog, space, thread)
            for bundle, space in zip(release.bundles, replica.catalog.spaces, strict=True)
        ]
        self._replica = replica
        self._catalog = replica.catalog
        self._follower = replica.followers[CATALOG.name]
        self._clock = clock
        self._started_at = clock()

    async def upsert_articles(
        self, request: messages.UpsertArticlesRequest
    ) -> messages.UpsertArticlesResponse:
        check_count("articles", request.articles, limits.ARTICLES_PER_BATCH)
        for index, article in enumerate(request.articles):
            check_article(f"articles[{index}]", article)
        await self._follower.reach_end()  # another replica may have written these articles
        changed, now = [], round(self._clock() * 1e6)
        for article in {article.id: article for article in request.articles}.values():
            row = self._catalog.row_of(key_of(article.id))
            known = self._catalog.articles[row]
            if not article.HasField("publish_time"):
                article.publish_time.FromMicroseconds(now)
                if known.id:
                    article.publish_time.CopyFrom(known.publish_time)
            if article != known or not all(encoder.has_encoded(article) for encoder in self._encoders):
                changed.append(article)
        # Vectors go first, so that an article is never served with the vectors of its earlier text.
        vectors = [entry for encoder in self._encoders for entry in await encoder.entries(changed)]
        await self._follower.append([*vectors, *map(article_entry, changed)])
        return messages.UpsertArticlesResponse(changed_count=len(changed))

    async def withdraw_articles(
        self, request: messages.WithdrawArticlesRequest
    ) -> messages.WithdrawArticlesResponse:
        await self._set_withdrawn(request.ids, True)
        return messages.WithdrawArticlesResponse()

    async def restore_articles(
        self, request: messages.RestoreArticlesRequest
    ) -> messages.RestoreArticlesResponse:
        await self._set_withdrawn(request.ids, False)
        return messages.RestoreArticlesResponse()

    async def backfill(self) -> None:
        """Encodes the articles that a bundle has no vectors for, as after a change of bundle."""
        for encoder in self._encoders:
            articles = enumerate(self._catalog.articles)
            await self._encode_and_store(
                encoder, [row for row, a in articles if a.id and not encoder.has_encoded(a)]
            )

    async def tidy(self) -> None:
        """Encodes what a replica on another bundle has added, and what format 1 stored without its
        embedding. Deletes long-expired articles, and other bundles' vectors once they seem unused."""
        catalog, now = self._catalog, self._clock()
        await self._follower.reach_end()
        for encoder, space in zip(self._encoders, catalog.spaces, strict=True):
            unencoded = ((space.content_keys == 0) | (catalog.text_scales == 0)) & (
                catalog.publish_times < np.inf
            )
            await self._encode_and_store(encoder, np.flatnonzero(unencoded)[::-1].tolist())
        expired = np.flatnonzero(catalog.expire_times < now - _EXPIRED_KEPT)[:_PRUNED_AT_ONCE]
        entries = [
            entry
            for row in expired
            for entry in removal_entries(self._replica.bundle_ids, catalog.articles[row].id)
        ]
        if now - max(self._started_at, catalog.other_vectors_time) > _OTHER_VECTORS_KEPT:
            entries += [(key, None) for key in islice(catalog.other_vectors, _PRUNED_AT_ONCE)]
        await self._follower.append(entries)

    async def _encode_and_store(self, encoder: ArticleEncoder, rows: Sequence[int]) -> None:
        known = self._catalog.articles
        for start in track(range(0, len(rows), CHUNK), f"Encoding {len(rows):,} articles") if rows else ():
            articles = {row: known[row] for row in rows[start : start + CHUNK] if known[row].id}
            entries = zip(articles, await encoder.entries(list(articles.values())), strict=True)
            # A correction may have come meanwhile, with vectors of its own.
            await self._follower.append([entry for row, entry in entries if known[row] is articles[row]])

    async def _set_withdrawn(self, ids: Sequence[str], withdrawn: bool) -> None:
        check_names("ids", ids, limits.ARTICLES_PER_BATCH)
        await self._follower.append([withdrawal_entry(article_id, withdrawn) for article_id in ids])
