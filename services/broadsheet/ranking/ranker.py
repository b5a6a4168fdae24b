"""Makes a page: the reader, then candidates, scores, the best of them and their reasons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from broadsheet.arrays import NO_KEYS, Floats, Ints, largest, unpack_doubles, unpack_floats, unpack_keys
from broadsheet.bundle.manifest import FEED, HEADS, SLATE, Bundle
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.scorer import Scorer
from broadsheet.bundle.towers import UserTower
from broadsheet.catalog.shelves import Shelves, Sieve
from broadsheet.ranking.peers import Peers
from broadsheet.readers.profile import Profile
from broadsheet.replica import Replica
from broadsheet.rpc.batcher import Batcher
from broadsheet.v1.encoder_pb2 import EncodeUserRequest, EncodeUserResponse
from broadsheet.v1.explanation_pb2 import ExplainPageRequest, Explanation
from broadsheet.v1.retrieval_pb2 import RetrieveRequest
from broadsheet.v1.scoring_pb2 import HEAD_FEED, HEAD_SLATE, ScoredInputs

_HEAD_NAMES = {FEED: HEAD_FEED, SLATE: HEAD_SLATE}


@dataclass(frozen=True, slots=True)
class PageQuery:
    user_id: str
    size: int
    candidates: Ints | None = None  # distinct keys, if the caller names them
    excluded: Ints = field(default_factory=lambda: NO_KEYS)
    explain: bool = False


@dataclass(frozen=True, slots=True)
class Page:
    time: float
    rows: Ints
    scores: Floats
    inputs: ScoredInputs
    explanations: Sequence[Explanation]  # empty unless asked for and to be had
    has_more: bool
    degraded: list[str]


class Ranker:
    """Eligibility and mutes are judged here, from this process's own replica, whatever else is away."""

    def __init__(
        self, bundle: Bundle, device: Device, replica: Replica, peers: Peers, clock: Callable[[], float]
    ) -> None:
        self._replica = replica
        self._peers = peers
        self._clock = clock
        self._shelves = Shelves(replica.catalog, replica.traffic)
        self._scorers = [Scorer(bundle, head, device) for head in range(len(HEADS))]
        self._batchers = [Batcher(scorer.score) for scorer in self._scorers]
        no_clicks = np.zeros((0, bundle.manifest.dimensions), np.float32)
        self._strangers = [
            EncodeUserResponse(
                vector=UserTower(bundle, head)(no_clicks).tobytes(), watermark=replica.watermark
            )
            for head in range(len(HEADS))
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

        now, profile = self._clock(), _profile(user)
        excluded = np.sort(np.concatenate((profile.read_keys, query.excluded)))
        muted = np.concatenate(
            (replica.choices.keys(query.user_id, muted=True), unpack_keys(user.muted_keys))
        )
        sieve = Sieve(catalog, now, excluded, np.sort(muted))
        followed = replica.choices.keys(query.user_id, muted=False)
        keys = (
            await self._retrieve(user, sieve, followed, query.size + 1) if head == FEED else query.candidates
        )
        if keys is None:
            keys = catalog.keys[self._shelves.candidates(sieve, followed, query.size + 1)]
            degraded.append("retrieval")
        rows = sieve(catalog.rows_of(keys))

        pairs = self._scorers[head].pairs(
            catalog, replica.traffic, profile, unpack_floats(user.vector), rows, now
        )
        scores = await self._batchers[head].submit(pairs)
        best = largest(scores, query.size)
        page_keys = catalog.keys[rows[best]]
        inputs = ScoredInputs(
            head=_HEAD_NAMES[head],
            history_keys=user.history_keys,
            article_keys=page_keys.tobytes(),
            topic_weights=pairs.topic_weights[best].tobytes(),
            signals=pairs.signals[best].tobytes(),
            followed_keys=followed.tobytes(),
            counts=replica.traffic.counts(page_keys, now).astype(np.float32).tobytes(),
            mean_counts=replica.traffic.mean_counts(now).tobytes(),
        )
        explanations = (
            await self._explain(user, inputs, pairs.articles[best]) if query.explain and len(best) else []
        )
        if explanations is None:
            degraded.append("explanation")
        return Page(
            now, rows[best], scores[best], inputs, explanations or [], len(rows) > len(best), degraded
        )

    async def _retrieve(
        self, user: EncodeUserResponse, sieve: Sieve, followed: Ints, minimum: int
    ) -> Ints | None:
        request = RetrieveRequest(
            vector=user.vector,
            excluded_keys=sieve.excluded_keys.tobytes(),
            muted_keys=sieve.muted_keys.tobytes(),
            followed_keys=followed.tobytes(),
            minimum=minimum,
            watermark=self._replica.watermark,
        )
        response = await self._peers.retrieval(request)
        return None if response is None else unpack_keys(response.article_keys)

    async def _explain(
        self, user: EncodeUserResponse, inputs: ScoredInputs, vectors: Floats
    ) -> Sequence[Explanation] | None:
        request = ExplainPageRequest(
            inputs=inputs,
            history_vectors=user.history_vectors,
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
    )
