"""Reads delimited text with a header, which may have a title or notes above it."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from broadsheet.datasets.delimited import csv_rows, first_lines
from broadsheet.datasets.headers import Vocabulary
from broadsheet.datasets.rows import bad_row, check_row_count
from broadsheet.datasets.table import Table
from broadsheet.errors import BroadsheetError

_HEADER_WITHIN = 30  # lines

Row = tuple[int, list[str]]
"""A line number and the fields that start there."""


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    last_line: int


def read_csv(path: Path, vocabulary: Vocabulary, most_rows: int) -> Table:
    header = _find_header(path, vocabulary)
    if not vocabulary.recognised(header.names):
        raise BroadsheetError(
            f"{path} has no header with known names in its first {_HEADER_WITHIN} lines; add one with "
            f"names such as {', '.join(list(vocabulary.fields)[:3])}, "
            f"or name yours with {vocabulary.advice.to_name('FIELD')}"
        )
    found = vocabulary.match(path, header.names)
    try:
        rows = _rows(path, header, most_rows, quoted=True)
    except BroadsheetError as error:
        # Databases write tab-separated files without quoting, so a headline may begin with a bare quote.
        if header.separator != "\t" or not isinstance(error.__cause__, csv.Error):
            raise
        rows = _rows(path, header, most_rows, quoted=False)
    _check_widths(path, header, rows)
    return Table(
        path,
        "line",
        [line for line, _ in rows],
        {name: [fields[place].strip() for _, fields in rows] for name, place in found.items()},
        {name: header.names[place] for name, place in found.items()},
        vocabulary.unread(header.names, found),
    )


def has_header(path: Path, vocabulary: Vocabulary) -> bool:
    """One known name is not enough, as it may be a value."""
    return vocabulary.recognised(_find_header(path, vocabulary).names) > 1


def _find_header(path: Path, vocabulary: Vocabulary) -> _Header:
    """The row and the separator that give the most known names."""
    return max(
        _candidates(first_lines(path, _HEADER_WITHIN)),
        default=_Header([], ",", 0),
        key=lambda row: (vocabulary.recognised(row.names), -row.last_line, len(row.names)),
    )


def _candidates(lines: Sequence[str]) -> Iterator[_Header]:
    for separator in ",;\t|":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for fields in reader:
            yield _Header([name.strip() for name in fields], separator, reader.line_num)


def _rows(path: Path, header: _Header, most_rows: int, *, quoted: bool) -> list[Row]:
    """Without empty rows, and without the repeats of the header that joining files leaves."""
    rows = []
    for line, fields in csv_rows(path, header.separator, skip=header.last_line, quoted=quoted, strict=True):
        if any(map(str.strip, fields)) and not _repeats(header, fields):
            rows.append((line, fields))
            check_row_count(path, len(rows), most_rows)
    return rows


def _repeats(header: _Header, fields: Sequence[str]) -> bool:
    return all(field.strip('\ufeff" ') == name for field, name in zip(fields, header.names, strict=False))


def _check_widths(path: Path, header: _Header, rows: Sequence[Row]) -> None:
    """A row of another width has lost or shifted its fields, unless every row ends in the same blanks."""
    named = max(place for place, name in enumerate(header.names, 1) if name)
    alike = len({len(fields) for _, fields in rows}) == 1
    for line, fields in rows:
        fits = len(fields) == len(header.names) or (alike and len(fields) >= named)
        if not fits or any(map(str.strip, fields[named:])):
            problem = (
                f"expected the header's {named} fields, not {len(fields)}; "
                f"keep empty fields, and put quotes around one that holds {header.separator!r}"
            )
            raise bad_row(path, f"line {line}", problem, header.separator.join(fields))
