"""What the user says about a file or feed, checked before anything is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from broadsheet.datasets.headers import plain_name
from broadsheet.datasets.times import DateOrder
from broadsheet.errors import InvalidArgumentError
from broadsheet.ingest.fields import FIELDS

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_LONGEST = 100 * 365 * 86_400  # seconds


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)  # headers by field
    ignored: Sequence[str] = ()
    category: str = ""
    source: str = ""
    language: str = ""
    entitlement: str = ""
    expire_after: timedelta | None = None
    skip_untitled: bool = False
    zone: tzinfo = UTC
    date_order: DateOrder | None = None
    timeout: timedelta = timedelta(seconds=30)


def named_columns(pairs: Sequence[str]) -> dict[str, str]:
    """From FIELD=NAME, where the field may go by any of its names."""
    fields = {plain_name(known): name for name, wanted in FIELDS.items() for known in wanted.names.split()}
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, header = pair.partition("=")
        if plain_name(name) not in fields or not header.strip():
            problem = f"expected FIELD=NAME with one of the fields {', '.join(FIELDS)}, found {pair!r}"
            raise InvalidArgumentError("--column", problem)
        if columns.setdefault(fields[plain_name(name)], header) != header:
            raise InvalidArgumentError("--column", f"{name} is given twice")
    return columns


def duration(option: str, text: str, bare: str = "") -> timedelta:
    """`bare` is the unit of a number that has none; without it, such a number is refused."""
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", text.strip())
    seconds = float(parts[1]) * _SECONDS.get(parts[2] or bare, 0) if parts else 0
    if not 0 < seconds <= _LONGEST:
        raise InvalidArgumentError(option, f"expected a duration such as 90s, 5m, 12h or 7d, found {text!r}")
    return timedelta(seconds=seconds)


def time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        problem = f"expected a name such as UTC or Europe/Oslo, found {name!r}"
        raise InvalidArgumentError("--time-zone", problem) from error
