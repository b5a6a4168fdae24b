"""The traffic as records of the counts stream: absolute totals per event partition and article."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from broadsheet.arrays import unpack_doubles
from broadsheet.signals.traffic import COUNTS_SHAPE, Traffic
from broadsheet.streams.interface import Record
from broadsheet.v1.storage_pb2 import ArticleCounts


def counts_name(partition: int, key: int) -> bytes:
    return b"%d/%d" % (partition, key)


def add_totals(traffic: Traffic, parts: Sequence[tuple[int, ArticleCounts]], sign: int = 1) -> None:
    """Adds the totals to their article keys' counts, or with `sign=-1` takes them away."""
    keys = np.array([key for key, _ in parts], np.int64)
    totals = unpack_doubles(b"".join(part.totals for _, part in parts)).reshape(-1, *COUNTS_SHAPE)
    traffic.add(keys, sign * totals, np.array([part.time for _, part in parts]))


class CountsView:
    """Keeps `traffic` at the sum over partitions of each article's most advanced record."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._parts: defaultdict[int, dict[int, ArticleCounts]] = defaultdict(dict)  # by key, then partition

    def apply(self, records: Sequence[Record]) -> None:
        added, removed = [], []
        for record in records:
            partition, key = map(int, record.key.split(b"/"))
            parts = self._parts[key]
            old = parts.get(partition)
            if record.value is None:
                parts.pop(partition, None)
            else:
                new = ArticleCounts.FromString(record.value)
                if old is not None and new.source_offset < old.source_offset:
                    continue
                parts[partition] = new
                added.append((key, new))
            if old is not None:
                removed.append((key, old))
            if not parts:
                del self._parts[key]
        add_totals(self._traffic, added)
        add_totals(self._traffic, removed, sign=-1)
        for key, _ in removed:
            if key not in self._parts:
                self._traffic.drop(key)
