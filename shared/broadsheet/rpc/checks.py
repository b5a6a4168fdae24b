"""Checks on a request's fields. Each failure names its field."""

from collections.abc import Sequence, Sized

from google.protobuf.timestamp_pb2 import Timestamp

from broadsheet import limits
from broadsheet.errors import InvalidArgumentError
from broadsheet.v1.explanation_pb2 import STYLE_PLAIN, STYLE_UNSPECIFIED, ReasonOptions

_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800


def check_length(field: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise InvalidArgumentError(field, f"has {len(text):,} characters; the limit is {limit:,}")


def check_required(field: str, text: str, limit: int = limits.ID_LENGTH) -> None:
    if not text.strip():
        raise InvalidArgumentError(field, "must not be empty")
    check_length(field, text, limit)


def check_count(field: str, values: Sized, limit: int) -> None:
    if len(values) > limit:
        raise InvalidArgumentError(field, f"has {len(values):,} entries; the limit is {limit:,}")


def check_range(field: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InvalidArgumentError(field, f"must be from {least:,} to {most:,}")


def check_names(field: str, names: Sequence[str], count: int, length: int = limits.ID_LENGTH) -> None:
    check_count(field, names, count)
    for index, name in enumerate(names):
        if len(name) > length or not name.strip():
            check_required(f"{field}[{index}]", name, length)


def check_time(field: str, time: Timestamp) -> None:
    if not (_YEAR_1 <= time.seconds < _YEAR_10000 and 0 <= time.nanos < 1_000_000_000):
        raise InvalidArgumentError(field, "is not a valid timestamp; its seconds count from 1970")


def check_packed(field: str, packed: bytes, row_bytes: int, rows: int | None = None) -> None:
    """The bytes must hold whole rows, and exactly `rows` of them if that is given."""
    if len(packed) % row_bytes or (rows is not None and len(packed) != rows * row_bytes):
        wanted = f"a multiple of {row_bytes}" if rows is None else rows * row_bytes
        raise InvalidArgumentError(field, f"has {len(packed)} bytes; expected {wanted}")


def check_reason_options(field: str, options: ReasonOptions) -> None:
    if not STYLE_UNSPECIFIED <= options.style <= STYLE_PLAIN:
        raise InvalidArgumentError(f"{field}.style", "is not a value of Style")
    check_length(f"{field}.language", options.language, limits.TOPIC_LENGTH)
    check_range(f"{field}.similarity_threshold", options.similarity_threshold, 0, 1)


def head_index(field: str, head: int) -> int:
    """The bundle's index for a `Head`."""
    if head not in (1, 2):
        raise InvalidArgumentError(field, "must be HEAD_FEED or HEAD_SLATE")
    return head - 1
