"""One reader's bounded memory, and the caps on what a reader adds to the shared counts."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from broadsheet.arrays import (
    NO_KEYS,
    NO_TIMES,
    Doubles,
    Ints,
    Scalar,
    among,
    distinct,
    unpack_doubles,
    unpack_keys,
)
from broadsheet.v1.storage_pb2 import ReaderState

CLICKS_KEPT = 1_000
VIEWS_KEPT = 1_000
EVENTS_KEPT = 2_000
VIEW_SECONDS = 172_800.0
"""A view older than this is no signal, and is forgotten."""

CAP_WINDOW = 21_600.0
"""Of one reader's views of one article, only one counts within this many seconds."""


def _splice(array: NDArray[Scalar], at: int, new: NDArray[Scalar], capacity: int) -> NDArray[Scalar]:
    return np.concatenate((array[:at], new, array[at:]))[-capacity:]


@dataclass(slots=True)
class Timeline:
    """The newest `capacity` keys by time, oldest first; equal times keep their order of arrival."""

    capacity: int
    keys: Ints = field(default_factory=lambda: NO_KEYS)
    times: Doubles = field(default_factory=lambda: NO_TIMES)

    def insert(self, keys: Ints, time: float) -> int:
        """Returns where the keys went, counted before the oldest entries were dropped."""
        at = int(self.times.searchsorted(time, side="right"))
        self.keys = _splice(self.keys, at, keys, self.capacity)
        self.times = _splice(self.times, at, np.full(len(keys), time), self.capacity)
        return at

    def remembers(self, time: float) -> bool:
        """Whether everything since `time` is sure to be here still."""
        return len(self.times) < self.capacity or bool(self.times[0] < time)


@dataclass(slots=True)
class Reader:
    """Clicks and views in time order, whatever the order in which they arrived.

    A reader who fills a whole timeline within `CAP_WINDOW` stops adding to the counts, so a bot cannot
    escape the caps by flooding its own memory.
    """

    click_ids: list[str] = field(default_factory=list)
    clicks: Timeline = field(default_factory=lambda: Timeline(CLICKS_KEPT))
    views: Timeline = field(default_factory=lambda: Timeline(VIEWS_KEPT))
    events: Timeline = field(default_factory=lambda: Timeline(EVENTS_KEPT))
    erase_time: float = 0

    def click(self, article_id: str, key: int, time: float) -> bool:
        """Keeps each article once, at its latest click. Returns whether the click adds to the counts."""
        clicks = self.clicks
        other = clicks.keys != key
        is_first = bool(other.all())
        counts = is_first and clicks.remembers(time - CAP_WINDOW)
        if not is_first:
            earlier = int(other.argmin())
            if clicks.times[earlier] >= time:
                return False
            del self.click_ids[earlier]
            clicks.keys, clicks.times = clicks.keys[other], clicks.times[other]
        self.click_ids.insert(clicks.insert(np.array([key]), time), article_id)
        del self.click_ids[:-CLICKS_KEPT]
        return counts

    def view(self, keys: Ints, time: float) -> Ints:
        """Notes seen headlines. Returns the keys whose view adds to the counts."""
        views, keys = self.views, distinct(keys)
        counted = NO_KEYS
        horizon = views.times[-1:].max(initial=time) - VIEW_SECONDS
        if time - CAP_WINDOW >= horizon and views.remembers(time - CAP_WINDOW):
            first, last = views.times.searchsorted((time - CAP_WINDOW, time + CAP_WINDOW))
            counted = keys[~among(keys, np.sort(views.keys[first:last]))]
        views.insert(keys, time)
        kept = views.times.searchsorted(horizon)
        views.keys, views.times = views.keys[kept:], views.times[kept:]
        return counted

    def erase(self, time: float) -> None:
        self.click_ids, self.erase_time = [], max(time, self.erase_time)
        for timeline in (self.clicks, self.views, self.events):
            timeline.keys, timeline.times = NO_KEYS, NO_TIMES

    def to_bytes(self) -> bytes:
        return ReaderState(
            click_ids=self.click_ids,
            click_keys=self.clicks.keys.tobytes(),
            click_times=self.clicks.times.tobytes(),
            view_keys=self.views.keys.tobytes(),
            view_times=self.views.times.tobytes(),
            event_keys=self.events.keys.tobytes(),
            event_times=self.events.times.tobytes(),
            erase_time=self.erase_time,
        ).SerializeToString()

    @classmethod
    def from_bytes(cls, stored: bytes | None) -> "Reader":
        state = ReaderState.FromString(stored or b"")
        return cls(
            list(state.click_ids),
            Timeline(CLICKS_KEPT, unpack_keys(state.click_keys), unpack_doubles(state.click_times)),
            Timeline(VIEWS_KEPT, unpack_keys(state.view_keys), unpack_doubles(state.view_times)),
            Timeline(EVENTS_KEPT, unpack_keys(state.event_keys), unpack_doubles(state.event_times)),
            state.erase_time,
        )
