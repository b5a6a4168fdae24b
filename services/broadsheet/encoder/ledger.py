"""One event partition's counts: those waiting out the lag, and the totals that they then join."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from broadsheet.signals.records import add_totals, counts_name
from broadsheet.signals.traffic import LAG, Traffic
from broadsheet.v1.storage_pb2 import ArticleCounts

TALLY = np.dtype([("key", "<i8"), ("slate_size", "<i8"), ("time", "<f8"), ("offset", "<i8")])
"""A view that counts, among `slate_size` headlines, or with size 0 a click."""

Tallies = NDArray[np.void]
Changes = dict[bytes, bytes | None]

_WAITING = b"waiting/"
_FADED = 0.01  # with the longest half-life of two days, one view fades to this in two weeks


class Ledger:
    """Each method returns the entries that it changed. Totals are named as in the counts stream."""

    def __init__(self, partition: int, stored: Mapping[bytes, bytes]) -> None:
        self._partition = partition
        self._waiting: dict[bytes, tuple[float, Tallies]] = {}  # with the earliest time among them
        self._traffic = Traffic()
        totals = []
        for name, value in stored.items():
            if is_total(name):
                totals.append((int(name.split(b"/")[1]), ArticleCounts.FromString(value)))
            else:
                self._hold(name, np.frombuffer(value, TALLY))
        add_totals(self._traffic, totals)
        self._source_offsets = {key: counts.source_offset for key, counts in totals}

    def add(self, tallies: Tallies) -> Changes:
        return self._hold(_WAITING + tallies[0].tobytes(), tallies) if len(tallies) else {}

    def settle(self, now: float) -> Changes:
        """Counts whatever is at least `LAG` old."""
        changes: Changes = {}
        ripe = []
        for name, (earliest, tallies) in list(self._waiting.items()):
            if earliest <= now - LAG:
                due = tallies["time"] <= now - LAG
                ripe.append(tallies[due])
                changes |= self._hold(name, tallies[~due])
        if not ripe:
            return changes
        tallies = np.concatenate(ripe)
        self._traffic.count(tallies["key"], tallies["slate_size"], tallies["time"])
        for key, offset in tallies[["key", "offset"]].tolist():
            self._source_offsets[key] = max(offset, self._source_offsets.get(key, 0))
        keys = np.unique(tallies["key"])
        for key, totals in zip(keys.tolist(), self._traffic.counts(keys, now), strict=True):
            counts = ArticleCounts(source_offset=self._source_offsets[key], time=now, totals=totals.tobytes())
            changes[counts_name(self._partition, key)] = counts.SerializeToString()
        return changes

    def prune(self, now: float) -> Changes:
        """Forgets the articles whose counts have faded."""
        keys = np.array(list(self._source_offsets), np.int64)
        faded = keys[self._traffic.counts(keys, now).max((1, 2)) < _FADED].tolist()
        for key in faded:
            self._traffic.drop(key)
            del self._source_offsets[key]
        return {counts_name(self._partition, key): None for key in faded}

    def _hold(self, name: bytes, tallies: Tallies) -> Changes:
        if not len(tallies):
            del self._waiting[name]
            return {name: None}
        self._waiting[name] = float(tallies["time"].min()), tallies
        return {name: tallies.tobytes()}


def is_total(name: bytes) -> bool:
    return not name.startswith(_WAITING)
