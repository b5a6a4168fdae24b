"""The sorted lists of one filter's articles, each made when it is first asked for."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from broadsheet.arrays import Ints, Mask, largest
from broadsheet.catalog.labels import SOURCE
from broadsheet.catalog.table import Catalog
from broadsheet.catalog.topics import NO_TOPIC
from broadsheet.signals.traffic import VIEWS, Traffic

DEPTH = 500
EXPLORED_SECONDS = 172_800.0
EXPLORED_VIEWS = 100
"""An article has had its chance once it is that old, or that many readers have lately seen it."""


class Lists:
    def __init__(self, catalog: Catalog, traffic: Traffic, admitted: Mask, now: float) -> None:
        self.admitted = admitted  # by row
        self.count = int(np.count_nonzero(admitted))
        self.made_at = now
        self._catalog = catalog
        self._traffic = traffic
        self._by_label: dict[tuple[str, int], Ints] = {}
        self._by_traffic: dict[object, Ints] = {}
        self._traffic_version = traffic.version
        self._unexplored_at = now

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.admitted)

    @cached_property
    def latest(self) -> Ints:
        return self.newest(self.rows, DEPTH)

    @cached_property
    def categories(self) -> Ints:
        return np.setdiff1d(self._catalog.topics[self.admitted, 0], [NO_TOPIC])

    def newest(self, rows: Ints, count: int) -> Ints:
        return rows[largest(self._catalog.publish_times[rows], count)]

    def of_topic(self, topic: int) -> Ints:
        if topic not in self._catalog.topic_names:
            return self.latest[:0]
        return self._labelled("topic", topic, lambda: (self._catalog.topics == topic).any(1))

    def of_source(self, source: int) -> Ints:
        return self._labelled("source", source, lambda: self._catalog.labels[:, SOURCE] == source)

    def trending(self, kind: int, half_life: int, slot_rows: Callable[[], Ints]) -> Ints:
        """`slot_rows` gives the catalogue row of each of the traffic's slots."""
        if (rows := self._current().get((kind, half_life))) is None:
            rows = slot_rows()
            rows = rows[self._traffic.top_slots(kind, half_life, DEPTH, self.admitted[rows])]
            self._by_traffic[kind, half_life] = rows
        return rows

    def unexplored(self, now: float) -> Ints:
        """The new articles that few have seen, least seen first."""
        if (rows := self._current().get("unexplored")) is None or abs(now - self._unexplored_at) >= 1:
            rows = self.latest[self._catalog.publish_times[self.latest] > now - EXPLORED_SECONDS]
            views = self._traffic.counts(self._catalog.keys[rows], now)[:, VIEWS, -1]
            order = views.argsort(kind="stable")
            rows = self._by_traffic["unexplored"] = rows[order[views[order] < EXPLORED_VIEWS]]
            self._unexplored_at = now
        return rows

    def _current(self) -> dict[object, Ints]:
        if self._traffic_version != self._traffic.version:
            self._by_traffic, self._traffic_version = {}, self._traffic.version
        return self._by_traffic

    def _labelled(self, kind: str, key: int, matches: Callable[[], Mask]) -> Ints:
        if (kind, key) not in self._by_label:
            self._by_label[kind, key] = self.newest(np.flatnonzero(self.admitted & matches()), DEPTH)
        return self._by_label[kind, key]
