"""Scores candidates. Ranking, explanation and evaluation all score with this code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import Floats, Ints
from broadsheet.bundle.manifest import Bundle, score_graph
from broadsheet.bundle.runtime import Device, open_session
from broadsheet.catalog.table import Catalog
from broadsheet.readers.profile import Profile
from broadsheet.signals.live import live_signals
from broadsheet.signals.traffic import Traffic


class Pairs(NamedTuple):
    """The scorer's inputs, a row per pair of reader and article. No score depends on another row."""

    users: Floats  # [pairs, dimensions]
    articles: Floats  # [pairs, dimensions]
    topic_weights: Floats  # [pairs, 2]
    signals: Floats  # [pairs, signals]


class Scorer:
    def __init__(self, bundle: Bundle, head: int, device: Device) -> None:
        self._session = open_session(bundle.file(score_graph(head)), device)
        self._head = head
        self._reference_traffic = np.array(bundle.manifest.reference_traffic)

    def pairs(
        self, catalog: Catalog, traffic: Traffic, profile: Profile, user: Floats, rows: Ints, now: float
    ) -> Pairs:
        return Pairs(
            user[None].repeat(len(rows), 0),
            catalog.vectors[rows, self._head],
            profile.weights_for(catalog.topics.take(rows, 0)),
            live_signals(catalog, traffic, self._reference_traffic, profile, rows, now),
        )

    def score(self, requests: Sequence[Pairs]) -> list[Floats]:
        """Each request's scores, from one run of the graph."""
        if len(requests) == 1:
            scores: list[Floats] = self._session.run(["score"], requests[0]._asdict())
            return scores
        [together] = self.score([Pairs(*map(np.concatenate, zip(*requests, strict=True)))])
        return np.split(together, np.cumsum([len(pairs.users) for pairs in requests[:-1]]))

    def terms(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """The topic terms [pairs, 2] and the live term [pairs], which with <user, article> make the score."""
        topic_terms, live_term = self._session.run(["topic_terms", "live_term"], pairs._asdict())
        return topic_terms, live_term
