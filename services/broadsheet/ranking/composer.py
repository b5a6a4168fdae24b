"""Lays scored candidates out as a page: pins first, then the selector's picks, then exploration."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import Floats, Ints, Mask, among
from broadsheet.catalog.labels import SOURCE
from broadsheet.catalog.table import Catalog
from broadsheet.placements import Placement
from broadsheet.ranking.brief import CURATED, Brief
from broadsheet.ranking.exploration import explore
from broadsheet.ranking.selector import Cap, Selector
from broadsheet.ranking.standing import standing
from broadsheet.ranking.stories import Stories
from broadsheet.settings import PageSettings
from broadsheet.signals.traffic import Traffic

_PINNED, _EXPLORATION, _VARIETY = map(int, (Placement.PINNED, Placement.EXPLORATION, Placement.VARIETY))
_FOLLOWED = int(Placement.FOLLOWED)
_FOLLOWED_SHARE, _MOST_FOLLOWED = 0.2, 0.6  # of a page, for each followed topic and for all
_HELD_DOWN = int(Placement.LOWERED | Placement.FADED)


class Place(NamedTuple):
    candidate: int
    placements: int
    probability: float = 1


@dataclass(frozen=True)
class Layout:
    places: list[Place]
    has_more: bool

    @cached_property
    def candidates(self) -> Ints:
        """In page order."""
        return np.array([place.candidate for place in self.places], np.int64)


@dataclass(frozen=True)
class Composer:
    catalog: Catalog
    traffic: Traffic
    settings: PageSettings

    def __call__(self, brief: Brief, rows: Ints, scores: Floats, topic_weights: Floats) -> Layout:
        """`rows` are distinct and have passed the request's sieve."""
        values, placements = standing(self.catalog, self.traffic, brief, rows, scores)
        followed = self._followed(brief, rows, placements)
        selector = self._selector(brief, rows, values, topic_weights, followed)
        pins, waiting = self._pins(brief, rows, selector)

        places: list[Place] = []
        while len(places) + len(pins) < brief.size and (best := selector.best()):
            candidate, moved = best
            selector.claim(candidate)
            selector.place(candidate)
            cause = _FOLLOWED if followed is not None and followed[candidate] else _VARIETY
            places.append(Place(candidate, placements.item(candidate) | cause * moved))
        has_more = selector.has_more()
        if has_more and brief.diversity and len(brief.unexplored):
            # Only a followed article is drawn for such a reader, since it may take a place kept for one.
            drawable = placements & _HELD_DOWN == 0 if followed is None else followed
            places = self._with_exploration(brief, rows, drawable, selector, places)

        for index, candidate in pins:
            places.insert(index, Place(candidate, _PINNED))
        room = brief.size - len(places)  # in a feed that ends before their places
        places += [Place(candidate, _PINNED) for candidate in waiting[:room]]
        return Layout(places, has_more or len(waiting) > room)

    def _selector(
        self, brief: Brief, rows: Ints, values: np.ndarray, topic_weights: Floats, followed: Mask | None
    ) -> Selector:
        catalog, topics = self.catalog, self.catalog.topics.take(rows, 0)
        shown = np.append(brief.earlier, brief.anchor) if brief.anchor else brief.earlier
        stories = Stories(catalog, rows, shown, catalog.rows_of(brief.profile.history_keys))
        shares = (
            (topics[:, 0], self.settings.topic_cap),
            (catalog.labels[rows, SOURCE], self.settings.source_cap),
        )
        caps = [Cap(keys, max(floor(round(share * brief.size, 6)), 1)) for keys, share in shares if share < 1]
        if followed is not None:
            reserved = ceil(round(min(_FOLLOWED_SHARE * len(brief.followed), _MOST_FOLLOWED) * brief.size, 6))
            caps.append(Cap((~followed).astype(np.int64), max(brief.size - reserved, 1)))
        return Selector(stories, values, brief.diversity, topics, topic_weights, caps)

    def _followed(self, brief: Brief, rows: Ints, placements: Ints) -> Mask | None:
        """The candidates for the places that a feed keeps for followed topics."""
        if not len(brief.followed) or brief.order != "feed":
            return None
        followed: Mask = among(self.catalog.topics[rows], brief.followed).any(1) & (
            placements & _HELD_DOWN == 0
        )
        return followed

    def _pins(self, brief: Brief, rows: Ints, selector: Selector) -> tuple[list[tuple[int, int]], list[int]]:
        """The pinned candidates with their indices on this page, and those that wait for a later one."""
        here: list[tuple[int, int]] = []
        waiting: list[int] = []
        if brief.order in CURATED and (pins := self.catalog.rules.at(brief.now).pins):
            candidates = {key: index for index, key in enumerate(self.catalog.keys[rows].tolist())}
            for place, key in pins:
                if key in candidates and selector.claim(candidate := candidates[key]):
                    index = max(place - 1 - len(brief.earlier), here[-1][0] + 1 if here else 0)
                    if index < brief.size:
                        selector.place(candidate)
                        here.append((index, candidate))
                    else:
                        waiting.append(candidate)
        return here, waiting

    def _with_exploration(
        self, brief: Brief, rows: Ints, drawable: Mask, selector: Selector, own: list[Place]
    ) -> list[Place]:
        pool = np.flatnonzero(among(rows, np.sort(brief.unexplored)) & drawable).tolist()
        # A new pool is a new draw. The same pool gives the same page, whichever replica is asked.
        seed = brief.seed + sum(self.catalog.keys[rows[pool]].tolist()) + len(brief.earlier)
        draw = explore(pool, selector.free, len(own), self.settings.exploration, seed)
        kept = own[: len(own) - len(draw.chosen)]
        places = [Place(*place[:2], chance) for place, chance in zip(kept, draw.kept_chances, strict=False)]
        for number, candidate in enumerate(draw.chosen, 1):
            index = number * len(own) // (len(draw.chosen) + 1)
            places.insert(index, Place(candidate, _EXPLORATION, draw.chance))
        return places
