"""Reads Parquet as a table. A struct's fields become columns such as "access.premium"."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.datatypes import DataTypeClass

from broadsheet.datasets.headers import Vocabulary
from broadsheet.datasets.rows import check_row_count
from broadsheet.datasets.table import Table
from broadsheet.errors import BroadsheetError

Kind = pl.DataType | DataTypeClass


def read_parquet(path: Path, vocabulary: Vocabulary, most_rows: int) -> Table:
    scan = pl.scan_parquet(path, glob=False)
    check_row_count(path, scan.select(pl.len()).collect().item(), most_rows)
    leaves = [
        leaf
        for position, (name, kind) in enumerate(scan.collect_schema().items())
        for leaf in _leaves(name, pl.nth(position), kind)
    ]
    header = [name for name, _ in leaves]
    found = vocabulary.match(path, header)
    frame = scan.select(leaves[place][1].alias(name) for name, place in found.items()).collect()
    for name, kind in frame.schema.items():
        listed = isinstance(kind, pl.List) and not kind.inner.is_nested()
        if kind.is_nested() and not (listed and vocabulary.fields[name].several):
            raise BroadsheetError(f"{path}: the column {header[found[name]]!r} is a {kind}; expected text")
    texts = {column.name: _texts(column) for column in frame}
    filled = [row for row, cells in enumerate(zip(*texts.values(), strict=True)) if any(cells)]
    return Table(
        path,
        "row",
        [row + 1 for row in filled],
        {name: [cells[row] for row in filled] for name, cells in texts.items()},
        {name: header[place] for name, place in found.items()},
        vocabulary.unread(header, found),
    )


def _leaves(name: str, column: pl.Expr, kind: Kind) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(kind, pl.Struct):
        for field in kind.fields:
            yield from _leaves(f"{name}.{field.name}", column.struct.field(field.name), field.dtype)
    else:
        yield name, column


def _texts(column: pl.Series) -> list[str]:
    if isinstance(column.dtype, pl.List):
        lists = column.cast(pl.List(pl.String)).to_list()
        return [json.dumps(members, ensure_ascii=False) if members else "" for members in lists]
    if isinstance(column.dtype, pl.Datetime):
        column = column.dt.to_string("iso:strict")
    elif column.dtype.is_float():
        return ["" if number is None else _number(number, column.dtype) for number in column.fill_nan(None)]
    return column.cast(pl.String).fill_null("").str.strip_chars().to_list()


def _number(number: float, kind: Kind) -> str:
    """pandas stores whole numbers as floats once one is missing. Those too large to be exact show it."""
    if abs(number) >= 2 ** (53 if kind == pl.Float64 else 24):
        return f"{number:.16e}"
    return str(int(number)) if number.is_integer() else str(number)
