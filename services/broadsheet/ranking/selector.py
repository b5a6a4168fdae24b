"""Picks a page's articles one by one: a story once, by standing, for variety and within the caps.

A candidate's value is its standing + strength × (CALIBRATION × w / (2n + 1) - its likeness to the page).
The likeness is the highest cosine to an article already picked, as in maximal marginal relevance, plus a
fading sum of its cosines to the latest picks, which buys the same variety for fewer lost clicks. w is the
reader's weight for its topic and n how many of that topic are picked: as in Sainte-Laguë's way of sharing
seats, the page then tends to the reader's own mix.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import Doubles, Floats, Ints, largest
from broadsheet.ranking.stories import Stories

STRENGTH = 3.0  # at a diversity of 1; it grows with the square
CALIBRATION = 2.0

_RECENT, _MEMORY = 0.45, 0.9
_OVER_CAP = 1e6  # sinks a candidate below all others, so that a cap yields only to fill the page
_COMPARED_AT_ONCE = 16


class Cap(NamedTuple):
    keys: Ints  # each candidate's; 0 is never capped
    most: int


class Selector:
    def __init__(
        self,
        stories: Stories,
        standing: Doubles,
        diversity: float,
        topics: Ints,
        topic_weights: Floats,
        caps: Sequence[Cap],
    ) -> None:
        """`topics` and `topic_weights` are [candidates, 2], for category and subcategory."""
        self._stories = stories
        self._standing = standing
        self._open = standing.copy()  # -inf once a candidate is picked or ruled out
        self._capped = standing.copy()  # likewise, and sunk while over a cap
        self._strength = STRENGTH * diversity**2
        # A subcategory weighs more than its category only if the reader follows it.
        self._topics = np.where(topic_weights[:, 1] > topic_weights[:, 0], topics[:, 1], topics[:, 0])
        self._wanted = self._strength * CALIBRATION * np.maximum(*topic_weights.T)
        self._nearest, self._recent = np.zeros((2, len(standing)), np.float32)
        self._caps = caps
        self._picked: Counter[tuple[int, int]] = Counter()

    def best(self) -> tuple[int, bool] | None:
        """The candidate to pick next, and whether variety puts it ahead of one that stands higher."""
        if (plain := self._first(self._open)) is None:
            return None
        if not self._strength:
            return plain, False
        varied = self._first(self._capped + (self._wanted - self._nearest - _RECENT * self._recent))
        assert varied is not None
        return varied, bool(self._standing[varied] < self._standing[plain])

    def has_more(self) -> bool:
        return self._first(self._open) is not None

    def free(self, candidates: list[int]) -> list[int]:
        """Those that would be their story's place on the page, and break no more caps than the others."""
        is_open = self._open > -np.inf
        sunk = np.where(is_open, self._standing - self._capped, np.inf)
        allowed = is_open & (sunk < sunk.min() + _OVER_CAP / 2)
        candidates = [each for each in candidates if allowed[each]]
        if uncompared := [each for each in candidates if each not in self._stories.twins]:
            self._stories.compare(uncompared)
        return [
            each for each in candidates if each not in self._stories.told and self._best_version(each) == each
        ]

    def claim(self, candidate: int) -> bool:
        """Gives the candidate its story's one place, unless that is taken."""
        if candidate not in self._stories.twins:
            self._stories.compare([candidate])
        if self._open[candidate] == -np.inf or candidate in self._stories.told:
            return False
        for each in (candidate, *self._stories.twins[candidate]):
            self._open[each] = self._capped[each] = -np.inf
        return True

    def place(self, candidate: int) -> None:
        """Counts a claimed candidate as on the page."""
        if not self._strength:
            return
        likeness = self._strength * self._stories.likeness[candidate]
        np.maximum(self._nearest, likeness, out=self._nearest)
        self._recent *= _MEMORY
        self._recent += likeness
        if self._wanted[candidate]:
            seats = self._tally(-1, topic := self._topics.item(candidate))
            self._wanted[self._topics == topic] *= (2 * seats - 1) / (2 * seats + 1)
        for number, (keys, most) in enumerate(self._caps):
            if (key := keys.item(candidate)) and self._tally(number, key) >= most:
                self._capped[keys == key] -= _OVER_CAP

    def _tally(self, kind: int, key: int) -> int:
        self._picked[kind, key] += 1
        return self._picked[kind, key]

    def _first(self, values: Doubles) -> int | None:
        """The best version of the untold story with the highest value."""
        stories = self._stories
        while len(values) and values[candidate := int(values.argmax())] > -np.inf:
            while True:
                if candidate not in stories.twins:
                    nearby = largest(values, len(stories.twins) + _COMPARED_AT_ONCE).tolist()
                    uncompared = [each for each in nearby if each not in stories.twins and each != candidate]
                    stories.compare(
                        [candidate, *uncompared[: max(_COMPARED_AT_ONCE, len(stories.twins) // 2)]]
                    )
                if candidate in stories.told:
                    values[candidate] = self._open[candidate] = self._capped[candidate] = -np.inf
                    break
                if (better := self._best_version(candidate)) == candidate:
                    return candidate
                candidate = better
        return None

    def _best_version(self, candidate: int) -> int:
        if not (twins := self._stories.twins[candidate]):
            return candidate
        return max((candidate, *twins), key=lambda each: (self._open[each], -each))
