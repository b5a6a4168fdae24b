"""The trending and latest lists, from which every feed draws and on which ranking falls back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import NO_KEYS, Ints, Mask, among, distinct, largest
from broadsheet.catalog.table import Catalog
from broadsheet.signals.traffic import CLICKS, VIEWS, Traffic

# For each trending list: the count, its half-life's index, and how many candidates it gives.
_TRENDING = ((VIEWS, 0, 40), (VIEWS, 1, 60), (CLICKS, 1, 30), (CLICKS, 2, 40))
_LATEST = 50
_FOLLOWED = 30
_DEPTH = 500
_REFRESH_SECONDS = 1.0


class Sieve(NamedTuple):
    """What one request may be served."""

    catalog: Catalog
    now: float
    excluded_keys: Ints = NO_KEYS  # ascending
    muted_keys: Ints = NO_KEYS  # ascending

    def __call__(self, rows: Ints) -> Ints:
        catalog = self.catalog
        allowed = catalog.eligible(rows, self.now)
        if len(self.excluded_keys):
            allowed &= ~among(catalog.keys[rows], self.excluded_keys)
        if len(self.muted_keys):
            allowed &= ~among(catalog.topics[rows], self.muted_keys).any(1)
        return rows[allowed]

    def fill(self, best: Callable[[int], Ints], count: int) -> Ints:
        """The first `count` rows that pass, asking `best` for ever more of its rows until they do."""
        asked = 2 * count
        while True:
            offered = best(asked)
            passed = self(offered)
            if len(passed) >= count or len(offered) < asked:
                return passed[:count]
            asked *= 4


class Shelves:
    """The lists are sorted when articles or counts change, and each second for embargoes and expiry."""

    def __init__(self, catalog: Catalog, traffic: Traffic) -> None:
        self._catalog = catalog
        self._traffic = traffic
        self._catalog_version = self._traffic_version = -1
        self._sorted_at = -np.inf
        self.eligible: Mask = np.zeros(0, np.bool_)  # by row; a new array whenever it is worked out anew
        self._trending: list[Ints] = []
        self._latest: Ints = NO_KEYS
        self._by_topic: dict[int, Ints] = {}

    def refresh(self, now: float) -> None:
        catalog, traffic = self._catalog, self._traffic
        if catalog.version != self._catalog_version or abs(now - self._sorted_at) >= _REFRESH_SECONDS:
            eligible = catalog.eligible(slice(None), now)
            if catalog.version != self._catalog_version or not np.array_equal(eligible, self.eligible):
                self.eligible, self._by_topic = eligible, {}
                self._latest = self._newest(np.flatnonzero(eligible), _DEPTH)
                self._traffic_version = -1
            self._catalog_version, self._sorted_at = catalog.version, now
        if traffic.version != self._traffic_version:
            self._traffic_version = traffic.version
            lists = (
                catalog.rows_of(traffic.top(kind, half_life, _DEPTH)) for kind, half_life, _ in _TRENDING
            )
            self._trending = [rows[self.eligible[rows]] for rows in lists]

    def candidates(self, sieve: Sieve, followed: Ints, minimum: int, personal: Ints = NO_KEYS) -> Ints:
        """Distinct rows: `personal`, trending, latest and followed, and `minimum` while that many pass."""
        self.refresh(sieve.now)
        quotas = [quota for _, _, quota in _TRENDING] + [_LATEST]
        lists = [*self._trending, self._latest]
        for topic in followed.tolist():
            lists.append(self._of_topic(topic))
            quotas.append(max(_FOLLOWED // len(followed), 3))
        rows = distinct(
            np.concatenate([personal, *(sieve(shelf)[:n] for shelf, n in zip(lists, quotas, strict=True))])
        )
        if len(rows) < minimum:
            rest = self._newest(sieve(np.flatnonzero(self.eligible)), minimum)
            rows = distinct(np.concatenate((rows, rest)))
        return rows

    def _of_topic(self, topic: int) -> Ints:
        if topic not in self._catalog.topic_names:
            return NO_KEYS
        if topic not in self._by_topic:
            rows = np.flatnonzero(self.eligible & (self._catalog.topics == topic).any(1))
            self._by_topic[topic] = self._newest(rows, _DEPTH)
        return self._by_topic[topic]

    def _newest(self, rows: Ints, count: int) -> Ints:
        return rows[largest(self._catalog.publish_times[rows], count)]
