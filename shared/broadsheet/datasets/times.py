"""Times as people and programs spell them. One that could mean two instants is refused."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from broadsheet.datasets.advice import FLAGS, Advice
from broadsheet.datasets.cells import optional
from broadsheet.datasets.table import Table

DateOrder = Literal["day-first", "month-first"]

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {n: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for n in (name, name[:3], name[:4])}
# Hours east of UTC, for the names of RFC 822 and the European ones that have a single meaning.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?|\d{8}(T\d{6}Z?)?")
_EPOCH = re.compile(r"(?P<seconds>\d{9,10}(\.\d+)?)|\d{13}(\d{3}){0,2}")  # or ms, µs or ns
_NUMERIC = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b")
_SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<a>\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(?P<b>\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(?P<c>\d{1,4})"
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?)"
    r"(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)?"
    r" ?(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?(?: \([a-z ]+\))?"
    r"|(?P<zone>[a-z]+))?)?"
)
_UNKNOWN = "expected a time such as 2024-01-31 09:30 or 2024-01-31T09:30:00+01:00"


@dataclass(frozen=True)
class Clock:
    """What the user says of the times in a table."""

    zone: tzinfo = UTC
    order: DateOrder | None = None
    advice: Advice = FLAGS

    def times(self, table: Table, field: str) -> list[datetime | None]:
        order = self.order or evident_order(table.texts(field))
        return table.values(field, lambda text: parse_time(text, self.zone, order, self.advice))


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"expected a name such as UTC or Europe/Oslo, found {name!r}") from error


def evident_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that a column's dates prove, as 31/01/2024 does, provided that none proves the other."""
    dates = [match for match in map(_NUMERIC.match, set(texts)) if match and len(match[3]) == 4]
    day_first, month_first = (any(int(date[part]) > 12 for date in dates) for part in (1, 2))
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def parse_time(
    text: str, zone: tzinfo = UTC, order: DateOrder | None = None, advice: Advice = FLAGS
) -> datetime | None:
    """In UTC, or None for an empty cell. `zone` is for a time that names none; a date alone is its 00:00."""
    if not optional(text):
        return None
    try:
        if epoch := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(
                float(text) / (1 if epoch["seconds"] else 10 ** (len(text) - 10)), UTC
            )
        time = datetime.fromisoformat(text) if _ISO.fullmatch(text) else _spelled(text, zone, order, advice)
        return (time if time.tzinfo else _local(time, zone)).astimezone(UTC)
    except OverflowError:
        raise ValueError("it is outside the years 1 to 9999") from None


def _spelled(text: str, zone: tzinfo, order: DateOrder | None, advice: Advice) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise ValueError("it looks like a spreadsheet's day number; format the column as a date")
    parts = _SPELLED.fullmatch(" ".join(text.lower().split()))
    if not parts:
        raise ValueError(_UNKNOWN)
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(_UNKNOWN)
        hour = hour % 12 + 12 * (parts["half"] == "p")
    micros = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    time = datetime(*_date(parts["a"], parts["b"], parts["c"], order, advice), hour, minute, second, micros)
    if parts["sign"]:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        return time.replace(tzinfo=timezone(offset if parts["sign"] == "+" else -offset))
    return _named(time, parts["zone"], zone, advice) if parts["zone"] else time


def _date(a: str, b: str, c: str, order: DateOrder | None, advice: Advice) -> tuple[int, int, int]:
    """Year, month and day."""
    if len(a) == 4 and a.isdigit():
        year, month, day = a, b, c
    elif a.isalpha() or b.isalpha():
        year, month, day = (c, a, b) if a.isalpha() else (c, b, a)
    else:
        if order is None and (len(c) < 4 or (int(a) != int(b) and max(int(a), int(b)) <= 12)):
            raise ValueError(f"the day and month are ambiguous; say {advice.date_order}")
        day_first = order == "day-first" if order else int(a) > 12
        year, month, day = (c, b, a) if day_first else (c, a, b)
    if len(year) not in (2, 4) or not day.isdigit() or not (month.isdigit() or month in MONTHS):
        raise ValueError(_UNKNOWN)
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as POSIX has it
    return century + int(year), MONTHS.get(month) or int(month), int(day)


def _named(time: datetime, name: str, zone: tzinfo, advice: Advice) -> datetime:
    """The user's zone goes first, because names such as CST and BST are in use in several places."""
    for fold in (0, 1):
        if ((local := time.replace(tzinfo=zone, fold=fold)).tzname() or "").lower() == name:
            return local
    if name not in _ZONES:
        raise ValueError(
            f"{name.upper()} is not a known zone; give an offset, or its place as {advice.time_zone}"
        )
    return time.replace(tzinfo=timezone(timedelta(hours=_ZONES[name])))


def _local(time: datetime, zone: tzinfo) -> datetime:
    local = time.replace(tzinfo=zone)
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise ValueError(f"the clocks in {zone} skip or repeat that time; add an offset such as +01:00")
    return local
