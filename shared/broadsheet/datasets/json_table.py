"""Reads JSON Lines as a table. A nested object's keys become columns such as "access.premium"."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from broadsheet.datasets.headers import Vocabulary, plain_name
from broadsheet.datasets.rows import bad_row, check_row_count
from broadsheet.datasets.table import Table


class _Pairs(tuple[tuple[str, Any], ...]):
    """An object's members, among which a repeated key can still be seen."""


# Numbers stay as written, so that a long id is not rounded.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_Pairs
)


def read_json_lines(path: Path, vocabulary: Vocabulary, most_rows: int) -> Table:
    spellings: dict[str, str] = {}
    rows: dict[int, dict[str, Any]] = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                rows[number] = _row(path, number, line, spellings)
                check_row_count(path, len(rows), most_rows)
    keys, header = list(spellings), list(spellings.values())
    found = vocabulary.match(path, header)
    cells: dict[str, list[str]] = {name: [] for name in found}
    for name, place in found.items():
        several = vocabulary.fields[name].several
        for number, row in rows.items():
            try:
                cells[name].append(_text(row.get(keys[place]), several))
            except ValueError as error:
                raise bad_row(path, f"line {number}", f"{header[place]!r} {error}") from error
    headers = {name: header[place] for name, place in found.items()}
    return Table(path, "line", list(rows), cells, headers, vocabulary.unread(header, found))


def _row(path: Path, number: int, line: str, spellings: dict[str, str]) -> dict[str, Any]:
    """Values by plain name. Adds each new key to `spellings`."""
    try:
        members = _DECODER.decode(line)
    except (ValueError, RecursionError):
        members = None
    if not isinstance(members, _Pairs):
        raise bad_row(path, f"line {number}", "expected one whole JSON object on each line", line.strip())
    row: dict[str, Any] = {}
    for key, value in _flattened(members):
        name = plain_name(key)
        if row.setdefault(name, value) != value:
            raise bad_row(path, f"line {number}", f"{key!r} comes twice, with different values")
        spellings.setdefault(name, key)
    return row


def _flattened(members: _Pairs, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in members:
        if isinstance(value, _Pairs):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _text(value: Any, several: bool) -> str:
    if isinstance(value, list):
        if not several or any(isinstance(member, list | _Pairs) for member in value):
            raise ValueError(
                "must be text or a list of texts" if several else "must be one value, not a list"
            )
        value = json.dumps(value, ensure_ascii=False)
    text = "" if value is None else str(value).strip()
    try:
        text.encode()
    except UnicodeError:
        raise ValueError("holds half of a surrogate pair, which is no character") from None
    return text
