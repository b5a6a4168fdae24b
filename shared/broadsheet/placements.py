"""What can decide an article's place, other than its score."""

from enum import IntFlag, auto
from functools import cache


class Placement(IntFlag):
    """The served log stores these bits, so new ones go at the end."""

    PINNED = auto()
    EXPLORATION = auto()
    TRENDING = auto()
    LATEST = auto()
    RELATED = auto()
    BOOSTED = auto()
    LOWERED = auto()
    FADED = auto()
    VARIETY = auto()
    FOLLOWED = auto()


@cache
def placement_names(bits: int) -> tuple[str, ...]:
    return tuple(name.lower() for name, bit in Placement.__members__.items() if bits & bit)
