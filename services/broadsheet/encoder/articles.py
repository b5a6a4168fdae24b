"""CatalogService: checks articles, encodes them and writes them to the catalogue stream."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from broadsheet import limits
from broadsheet.arrays import key_of
from broadsheet.bundle.manifest import TEXT_GRAPH, TOKENIZER, Bundle
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.text import TextEncoder, article_text
from broadsheet.bundle.towers import ArticleTower, content_key
from broadsheet.catalog.checks import check_article
from broadsheet.catalog.records import (
    article_entry,
    pack_vectors,
    removal_entries,
    vectors_entry,
    withdrawal_entry,
)
from broadsheet.progress import track
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_count, check_names
from broadsheet.streams.interface import CATALOG, Entry
from broadsheet.v1 import catalog_pb2 as messages
from broadsheet.v1.catalog_pb2 import Article
from broadsheet.v1.storage_pb2 import ArticleVectors

_EXPIRED_KEPT = 90 * 86_400.0  # so long, a click on an expired article still shapes its reader's feed
_OTHER_VECTORS_KEPT = 86_400.0  # time to finish a change of bundle, or to go back
_PRUNED_AT_ONCE = 2_000
_CHUNK = 256  # articles encoded in one go, so that breaking news need not wait for a whole bulk import


class CatalogServicer:
    def __init__(self, bundle: Bundle, device: Device, replica: Replica, clock: Callable[[], float]) -> None:
        self._text = TextEncoder(bundle.file(TEXT_GRAPH), bundle.file(TOKENIZER), device)
        self._tower = ArticleTower(bundle, device)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="text")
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
            if article != known or self._catalog.content_keys[row] != content_key(article):
                changed.append(article)
        # Vectors go first, so that an article is never served with the vectors of its earlier text.
        await self._follower.append([*await self._vector_entries(changed), *map(article_entry, changed)])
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
        """Encodes the articles that this bundle has no vectors for, as after a change of bundle."""
        catalog = self._catalog
        await self._encode_and_store(
            [
                row
                for row, a in enumerate(catalog.articles)
                if a.id and catalog.content_keys[row] != content_key(a)
            ]
        )

    async def tidy(self) -> None:
        """Encodes what a replica on another bundle has added, and what format 1 stored without its
        embedding. Deletes long-expired articles, and other bundles' vectors once they seem unused."""
        catalog, now = self._catalog, self._clock()
        await self._follower.reach_end()
        unencoded = (catalog.content_keys == 0) | (catalog.text_scales == 0)
        await self._encode_and_store(
            np.flatnonzero(unencoded & (catalog.publish_times < np.inf))[::-1].tolist()
        )
        expired = np.flatnonzero(catalog.expire_times < now - _EXPIRED_KEPT)[:_PRUNED_AT_ONCE]
        entries = [
            entry
            for row in expired
            for entry in removal_entries(self._replica.bundle_id, catalog.articles[row].id)
        ]
        if now - max(self._started_at, catalog.other_vectors_time) > _OTHER_VECTORS_KEPT:
            entries += [(key, None) for key in islice(catalog.other_vectors, _PRUNED_AT_ONCE)]
        await self._follower.append(entries)

    async def _encode_and_store(self, rows: Sequence[int]) -> None:
        known = self._catalog.articles
        for start in track(range(0, len(rows), _CHUNK), f"Encoding {len(rows):,} articles") if rows else ():
            articles = {row: known[row] for row in rows[start : start + _CHUNK] if known[row].id}
            entries = zip(articles, await self._vector_entries(list(articles.values())), strict=True)
            # A correction may have come meanwhile, with vectors of its own.
            await self._follower.append([entry for row, entry in entries if known[row] is articles[row]])

    async def _set_withdrawn(self, ids: Sequence[str], withdrawn: bool) -> None:
        check_names("ids", ids, limits.ARTICLES_PER_BATCH)
        await self._follower.append([withdrawal_entry(article_id, withdrawn) for article_id in ids])

    def _known_vectors(self, article: Article) -> ArticleVectors | None:
        catalog, row = self._catalog, self._catalog.row_of(key_of(article.id))
        if catalog.content_keys[row] != (key := content_key(article)) or not catalog.text_scales[row]:
            return None
        return pack_vectors(catalog.vectors[row], catalog.texts[row].astype(np.float32), key)

    async def _vector_entries(self, articles: Sequence[Article]) -> list[Entry]:
        """Known vectors are written again too, lest a concurrent correction leave its own in their place."""
        vectors = {a.id: known for a in articles if (known := self._known_vectors(a)) is not None}
        new = sorted((a for a in articles if a.id not in vectors), key=lambda a: len(article_text(a)))
        for start in range(0, len(new), _CHUNK):
            chunk = new[start : start + _CHUNK]
            encoded = await asyncio.get_running_loop().run_in_executor(self._thread, self._encode, chunk)
            vectors.update(zip((article.id for article in chunk), encoded, strict=True))
        return [vectors_entry(self._replica.bundle_id, a.id, vectors[a.id]) for a in articles]

    def _encode(self, articles: Sequence[Article]) -> list[ArticleVectors]:
        embeddings = self._text.encode([article_text(article) for article in articles])
        return list(
            map(pack_vectors, self._tower(articles, embeddings), embeddings, map(content_key, articles))
        )
