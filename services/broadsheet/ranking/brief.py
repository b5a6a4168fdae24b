"""What a page is to be."""

from dataclasses import dataclass, field
from typing import Literal

from broadsheet.arrays import NO_KEYS, Ints
from broadsheet.catalog.table import UNKNOWN
from broadsheet.readers.profile import Profile

Order = Literal["feed", "trending", "latest", "related"]

CURATED: tuple[Order, ...] = ("feed", "trending")
"""The orders that pins, boosts and fading change, and that are varied unless a request says otherwise."""


@dataclass(frozen=True, slots=True)
class Brief:
    profile: Profile
    now: float
    size: int
    diversity: float
    order: Order = "feed"
    anchor: int = UNKNOWN  # the row that related articles are like
    earlier: Ints = field(default_factory=lambda: NO_KEYS)  # the rows of this feed's earlier pages
    unexplored: Ints = field(default_factory=lambda: NO_KEYS)  # the rows that exploration may draw
    seed: int = 0
    followed: Ints = field(default_factory=lambda: NO_KEYS)  # topics, ascending
