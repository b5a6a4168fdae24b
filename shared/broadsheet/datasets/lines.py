"""Reads a text file a batch of lines at a time, so that memory does not grow with its size."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from broadsheet.datasets.rows import reading

BATCH_CHARACTERS = 2**24


def line_batches(path: Path) -> Iterator[pl.DataFrame]:
    """Columns "line", counted from 1, and "text", without its line break. A .gz file is unpacked."""
    opener, first = gzip.open if path.suffix == ".gz" else open, 1
    with reading(path), opener(path, "rt", encoding="utf-8-sig", newline="\n") as file:
        while lines := file.readlines(BATCH_CHARACTERS):
            text = pl.Series("text", lines, pl.String).str.strip_chars_end("\r\n")
            yield text.to_frame().with_row_index("line", first)
            first += len(lines)
