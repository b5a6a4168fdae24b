"""Reads a table with named columns from CSV, JSON Lines or Parquet, told apart by how the file starts."""

import codecs
from pathlib import Path

from broadsheet.datasets.csv_table import read_csv
from broadsheet.datasets.headers import Vocabulary
from broadsheet.datasets.json_table import read_json_lines
from broadsheet.datasets.parquet_table import read_parquet
from broadsheet.datasets.rows import reading
from broadsheet.datasets.table import Table
from broadsheet.errors import BroadsheetError

_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive; save the table as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the table as CSV",
    b"\x1f\x8b": "compressed; unpack it first",
}


def opening(path: Path) -> bytes:
    """The file's first bytes, after any byte order mark and white space."""
    with reading(path), path.open("rb") as file:
        return file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()


def is_delimited(path: Path) -> bool:
    return not opening(path).startswith((b"PAR1", b"{", *_OTHER_FORMATS)) and not _named_as_json(path)


def read_table(path: Path, vocabulary: Vocabulary, most_rows: int) -> Table:
    start = opening(path)
    if not start:
        raise BroadsheetError(f"{path} is empty")
    for mark, problem in _OTHER_FORMATS.items():
        if start.startswith(mark):
            raise BroadsheetError(f"{path} is {problem}")
    with reading(path):
        if start.startswith(b"PAR1"):
            return read_parquet(path, vocabulary, most_rows)
        return (read_csv if is_delimited(path) else read_json_lines)(path, vocabulary, most_rows)


def _named_as_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson")
