"""Makes a page: the reader, then candidates, their scores, the layout and the reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from broadsheet import limits
from broadsheet.arrays import NO_KEYS, Floats, Ints, key_of, unpack_doubles, unpack_floats, unpack_keys
from broadsheet.bundle.manifest import FEED, HEADS, SLATE, Release
from broadsheet.bundle.readers import ReaderEncoder
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.scorer import Scorer
from broadsheet.catalog.sieve import Scope, Sieve
from broadsheet.catalog.table import UNKNOWN
from broadsheet.errors import InvalidArgumentError
from broadsheet.ranking.brief import CURATED, Brief, Order
from broadsheet.ranking.composer import Composer, Layout
from broadsheet.ranking.gathering import Gatherer
from broadsheet.ranking.peers import Peers
from broadsheet.readers.profile import Profile, build_profile
from broadsheet.readers.reader import Reader
from broadsheet.replica import Replica
from broadsheet.rpc.batcher import Batcher
from broadsheet.settings import PageSettings
from broadsheet.v1.encoder_pb2 import EncodeUserRequest, EncodeUserResponse
from broadsheet.v1.explanation_pb2 import ExplainPageRequest, Explanation
from broadsheet.v1.scoring_pb2 import HEAD_FEED, HEAD_SLATE, ScoredInputs

_HEAD_NAMES = {FEED: HEAD_FEED, SLATE: HEAD_SLATE}
_DRAW_SECONDS = 3_600  # within which a reader who asks again meets the same exploration


@dataclass(frozen=True, slots=True)
class PageQuery:
    user_id: str
    size: int
    candidates: Ints | None  # distinct keys, if the caller names them
    earlier: Ints  # the keys of this feed's earlier pages
    excluded: Ints
    scope: Scope
    order: Order
    related_to: str
    diversity: float | None
    explain: bool


@dataclass(frozen=True, slots=True)
class Page:
    time: float
    rows: Ints
    scores: Floats
    layout: Layout
    inputs: ScoredInputs
    explanations: Sequence[Explanation]  # empty unless asked for and to be had
    degraded: list[str]


class Ranker:
    """Eligibility, filters and mutes are judged here, from this process's own replica, whatever is away."""

    def __init__(
        self,
        release: Release,
        device: Device,
        replica: Replica,
        peers: Peers,
        settings: PageSettings,
        clock: Callable[[], float],
        rng: Random,
    ) -> None:
        self._replica = replica
        self._peers = peers
        self._clock = clock
        self._rng = rng
        self._gatherer = Gatherer(replica, peers.retrieval)
        self._composer = Composer(replica.catalog, replica.traffic, settings)
        self._scorers = [Scorer(release.ranking, head, device) for head in range(len(HEADS))]
        self._batchers = [Batcher(scorer.score) for scorer in self._scorers]
        encoder, nobody = ReaderEncoder(release, replica.catalog), build_profile(replica.catalog, Reader())
        self._strangers = [
            EncodeUserResponse(
                vector=user.vector.tobytes(), query=user.query.tobytes(), watermark=replica.watermark
            )
            for user in (encoder(head, nobody, {}) for head in range(len(HEADS)))
        ]

    async def page(self, query: PageQuery) -> Page:
        replica, catalog, degraded = self._replica, self._replica.catalog, []
        head = FEED if query.candidates is None else SLATE
        request = EncodeUserRequest(
            user_id=query.user_id,
            head=_HEAD_NAMES[head],
            with_history_vectors=query.explain,
            watermark=replica.watermark,
        )
        if (user := await self._peers.encoder(request)) is None:
            user = self._strangers[head]
            degraded.append("encoder")
        await replica.catch_up(user.watermark, strictly=True)

        followed, own_mutes = replica.choices.keys(query.user_id)
        sieve, brief = self._terms(
            query, _profile(user), np.concatenate((own_mutes, unpack_keys(user.muted_keys)))
        )
        minimum = query.size + 1
        while True:
            found = await self._gatherer(brief, sieve, user, followed, query.candidates, minimum)
            rows, vector = found.rows, unpack_floats(user.vector)
            pairs = self._scorers[head].pairs(
                catalog, replica.traffic, brief.profile, vector, rows, brief.now, found.slate
            )
            scores = await self._batchers[head].submit(pairs)
            if not np.isfinite(scores).all():
                raise FloatingPointError("the model gave a score that is not a number")
            layout = self._composer(brief, rows, scores, pairs.topic_weights)
            full = layout.has_more and len(layout.places) == query.size
            if full or found.are_all or minimum == limits.CANDIDATES:
                break
            minimum = min(4 * max(minimum, len(rows)), limits.CANDIDATES)  # they were too few stories
        degraded += ["retrieval"] * found.degraded

        best = np.array([place.candidate for place in layout.places], np.int64)
        page_keys = catalog.keys[rows[best]]
        inputs = ScoredInputs(
            head=_HEAD_NAMES[head],
            history_keys=user.history_keys,
            profile_keys=user.profile_keys,
            article_keys=page_keys.tobytes(),
            topic_weights=pairs.topic_weights[best].tobytes(),
            signals=pairs.signals[best].tobytes(),
            followed_keys=followed.tobytes(),
            counts=replica.traffic.counts(page_keys, brief.now).astype(np.float32).tobytes(),
            mean_counts=replica.traffic.mean_counts(brief.now).tobytes(),
            placements=np.array([place.placements for place in layout.places], np.int64).tobytes(),
        )
        explanations = (
            await self._explain(user, inputs, pairs.articles[best]) if query.explain and len(best) else []
        )
        if explanations is None:
            degraded.append("explanation")
        return Page(brief.now, rows[best], scores[best], layout, inputs, explanations or [], degraded)

    def _terms(self, query: PageQuery, profile: Profile, muted: Ints) -> tuple[Sieve, Brief]:
        catalog, now, anchor = self._replica.catalog, self._clock(), UNKNOWN
        excluded = [profile.read_keys, query.earlier, query.excluded]
        if query.related_to:
            if not catalog.ranking.content_keys[anchor := catalog.row_of(key_of(query.related_to))]:
                raise InvalidArgumentError("related_to", "is not in the catalogue")
            excluded.append(catalog.keys[[anchor]])
        sieve = Sieve(catalog, now, np.sort(np.concatenate(excluded)), np.sort(muted), query.scope)
        diversity = query.diversity
        if diversity is None:
            diversity = self._composer.settings.diversity if query.order in CURATED else 0
        explores = query.order == "feed" and diversity and self._composer.settings.exploration
        unexplored = self._gatherer.shelves.unexplored(sieve) if explores else NO_KEYS
        seed = (
            key_of(f"{now // _DRAW_SECONDS}/{query.user_id}") if query.user_id else self._rng.getrandbits(64)
        )
        earlier = catalog.rows_of(query.earlier)
        return sieve, Brief(
            profile, now, query.size, diversity, query.order, anchor, earlier, unexplored, seed
        )

    async def _explain(
        self, user: EncodeUserResponse, inputs: ScoredInputs, vectors: Floats
    ) -> Sequence[Explanation] | None:
        request = ExplainPageRequest(
            inputs=inputs,
            history_vectors=user.history_vectors,
            long_term=user.long_term,
            article_vectors=vectors.tobytes(),
            watermark=self._replica.watermark,
        )
        response = await self._peers.explanation(request)
        return None if response is None else response.explanations


def _profile(user: EncodeUserResponse) -> Profile:
    return Profile(
        history_keys=unpack_keys(user.history_keys),
        topic_keys=unpack_keys(user.topic_keys),
        topic_weights=unpack_floats(user.topic_weights),
        read_keys=unpack_keys(user.read_keys),
        view_keys=unpack_keys(user.view_keys),
        view_times=unpack_doubles(user.view_times),
        click_times=unpack_doubles(user.click_times),
        click_ages=unpack_doubles(user.click_ages),
    )
