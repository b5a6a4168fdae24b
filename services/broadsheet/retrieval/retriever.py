"""Joins the nearest articles with trending, latest and followed topics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import NO_KEYS, Floats, Ints, largest
from broadsheet.bundle.manifest import FEED
from broadsheet.bundle.runtime import Device
from broadsheet.catalog.shelves import Shelves, Sieve
from broadsheet.catalog.table import Catalog
from broadsheet.retrieval.index import VectorIndex
from broadsheet.signals.traffic import Traffic

PERSONAL = 60

_REBUILD_AFTER = 256  # articles added, or a hundredth of the index if that is more


class Query(NamedTuple):
    vector: Floats
    sieve: Sieve
    followed: Ints = NO_KEYS
    minimum: int = 0


@dataclass(frozen=True)
class Snapshot:
    index: VectorIndex
    rows: Ints
    content_keys: Ints  # of those rows, when they were indexed


class Retriever:
    """Searches an index of the articles that were eligible when it was built, and scans those since."""

    def __init__(self, catalog: Catalog, traffic: Traffic, device: Device) -> None:
        self._catalog = catalog
        self._device = device
        self._shelves = Shelves(catalog, traffic)
        self.install(Snapshot(VectorIndex(catalog.vectors[:0, FEED], NO_KEYS, device), NO_KEYS, NO_KEYS))

    def retrieve(self, queries: Sequence[Query]) -> list[Ints]:
        """Each query's candidate rows. One search serves all the queries."""
        self._refresh(queries[0].sieve.now)
        found = self._snapshot.index.search(np.array([query.vector for query in queries]), 2 * PERSONAL)
        return [
            self._shelves.candidates(query.sieve, query.followed, query.minimum, self._nearest(query, rows))
            for query, rows in zip(queries, found, strict=True)
        ]

    def rebuilder(self, now: float) -> Callable[[], Snapshot] | None:
        """If the index is worth rebuilding, a job that does so on any thread, for `install`."""
        self._refresh(now)
        indexed = len(self._snapshot.rows)
        if len(self._unindexed) <= max(_REBUILD_AFTER, indexed // 100) and self._outdated <= indexed // 4:
            return None
        rows = np.flatnonzero(self._shelves.eligible)
        vectors, content_keys = self._catalog.vectors[rows, FEED], self._catalog.content_keys[rows]
        return lambda: Snapshot(VectorIndex(vectors, rows, self._device), rows, content_keys)

    def install(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._compared_with: object = None

    def _refresh(self, now: float) -> None:
        self._shelves.refresh(now)
        eligible, snapshot = self._shelves.eligible, self._snapshot
        if eligible is not self._compared_with:
            self._compared_with = eligible
            unchanged = snapshot.rows[self._catalog.content_keys[snapshot.rows] == snapshot.content_keys]
            unindexed = eligible.copy()
            unindexed[unchanged] = False
            self._outdated = len(snapshot.rows) - int(eligible[unchanged].sum())
            self._unindexed = np.flatnonzero(unindexed)
            self._unindexed_vectors = self._catalog.vectors[self._unindexed, FEED]

    def _nearest(self, query: Query, found: Ints) -> Ints:
        def from_index(count: int) -> Ints:
            return (
                found if count == 2 * PERSONAL else self._snapshot.index.search(query.vector[None], count)[0]
            )

        rows = query.sieve.fill(from_index, PERSONAL)
        if len(self._unindexed):
            affinity = self._unindexed_vectors @ query.vector
            recent = query.sieve.fill(lambda count: self._unindexed[largest(affinity, count)], PERSONAL)
            rows = np.concatenate((rows, recent))
            rows = rows[largest(self._catalog.vectors[rows, FEED] @ query.vector, PERSONAL)]
        return rows
