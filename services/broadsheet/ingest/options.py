"""What the user says about a file or feed, checked before anything is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, timedelta, tzinfo

from broadsheet.datasets.fields import FIELDS
from broadsheet.datasets.headers import field_named
from broadsheet.datasets.times import DateOrder, zone_named
from broadsheet.errors import InvalidArgumentError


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
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, header = pair.partition("=")
        if not (known := field_named(name, FIELDS)) or not header.strip():
            problem = f"expected FIELD=NAME with one of the fields {', '.join(FIELDS)}, found {pair!r}"
            raise InvalidArgumentError("--column", problem)
        if columns.setdefault(known, header) != header:
            raise InvalidArgumentError("--column", f"{name} is given twice")
    return columns


def time_zone(name: str) -> tzinfo:
    try:
        return zone_named(name)
    except ValueError as error:
        raise InvalidArgumentError("--time-zone", str(error)) from error
