"""What the user says about a file or feed, checked before anything is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from broadsheet.datasets.headers import plain_name
from broadsheet.datasets.times import DateOrder
from broadsheet.errors import InvalidArgumentError
from broadsheet.ingest.fields import FIELDS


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


def time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        problem = f"expected a name such as UTC or Europe/Oslo, found {name!r}"
        raise InvalidArgumentError("--time-zone", problem) from error
