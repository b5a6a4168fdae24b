"""Guards the arguments that take several ids or topics."""

from collections.abc import Iterable


def several(names: Iterable[str]) -> Iterable[str]:
    """A lone string is one name, not a name for each of its letters."""
    return [names] if isinstance(names, str) else names
