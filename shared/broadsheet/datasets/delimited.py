"""Reads a table of fixed columns, as it was published or as a spreadsheet has saved it again."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from broadsheet.datasets.lines import line_batches
from broadsheet.datasets.rows import bad_row, reading, refuse_rows
from broadsheet.errors import BroadsheetError

_PREAMBLE = 10  # lines within which a title or a header is looked for
_CSV_BATCH = 20_000  # rows
_FILLED = pl.col("fields").list.eval(pl.element().str.strip_chars() != "").list.sum()

csv.field_size_limit(2**31 - 1)  # an article's body can pass the default of 131,072 characters


def first_lines(path: Path, count: int = _PREAMBLE) -> list[str]:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        return list(islice(file, count))


def csv_rows(
    path: Path, separator: str, *, skip: int = 0, quoted: bool = True, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The line on which each row starts, and its fields, after the first `skip` lines."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(
            islice(file, skip, None),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = skip + 1
        try:
            for fields in reader:
                yield line, fields
                line = skip + reader.line_num + 1
        except csv.Error as error:
            problem = "a quoted field does not end properly; close it, and double each quote inside it"
            raise bad_row(path, f"line {line}", problem) from error


def read_fields(path: Path, names: Sequence[str], required: int) -> pl.DataFrame:
    return pl.concat(field_batches(path, names, required))


def field_batches(path: Path, names: Sequence[str], required: int) -> Iterator[pl.DataFrame]:
    """Columns "line" and `names`, as stripped text. Skips empty lines, a title and a header."""
    start = "".join(first_lines(path))
    tabs, batches, rows = "\t" in start, 0, 0
    with reading(path):
        for table in _split_at_tabs(path) if tabs else _parse_csv(path, start, len(names)):
            if len(table := table.filter(_FILLED > 0)):
                table = table if batches else _after_preamble(table)
                batches, rows = batches + 1, rows + len(table)
                yield _named(table, path, names, required, tabs)
    if not rows:
        raise BroadsheetError(f"{path} has a header but no rows" if batches else f"{path} has no rows")


def _after_preamble(table: pl.DataFrame) -> pl.DataFrame:
    is_header = (
        pl.col("fields").list.first().str.contains(r'(?i)^\s*"?(news|article|impression)?[ _]?id"?\s*$')
    )
    preamble = table.head(_PREAMBLE)
    header, first_row = preamble.filter(is_header)["line"], preamble.filter(_FILLED > 1)["line"]
    if len(header) or len(first_row):
        return table.filter(pl.col("line") > (header[0] if len(header) else first_row[0] - 1))
    return table


def _named(table: pl.DataFrame, path: Path, names: Sequence[str], required: int, tabs: bool) -> pl.DataFrame:
    fields = pl.col("fields")
    misshapen = (fields.list.len() < required) | (
        fields.list.slice(len(names)).list.join("").str.strip_chars() != ""
    )
    refuse_rows(table, path, misshapen, f"expected the fields {', '.join(names)}", fields.list.join("\t"))
    short = fields.list.len() < fields.list.len().max()
    unclosed = short & fields.list.last().str.contains(r'^"([^"]|"")*$')
    refuse_rows(table, path, unclosed, "a quoted field holds a line break; remove it", fields.list.last())
    columns = (fields.list.get(i, null_on_oob=True).fill_null("").alias(name) for i, name in enumerate(names))
    table = table.select("line", *columns)
    if tabs:
        all_quoted = table[names[0]].str.starts_with('"').all()
        table = table.with_columns(_unquote(pl.col(name), all_quoted) for name in names)
    return table.with_columns(pl.col(names).str.strip_chars())


def _split_at_tabs(path: Path) -> Iterator[pl.DataFrame]:
    """Takes no notice of quotes, because the published files hold bare ones."""
    return (lines.select("line", fields=pl.col("text").str.split("\t")) for lines in line_batches(path))


def _parse_csv(path: Path, start: str, width: int) -> Iterator[pl.DataFrame]:
    """The separator is the one that gives the first lines the expected number of fields."""
    separator = max(
        ",;",
        key=lambda mark: [len(row) for row in csv.reader(start.splitlines(), delimiter=mark)].count(width),
    )
    rows = csv_rows(path, separator)
    while batch := list(islice(rows, _CSV_BATCH)):
        yield pl.DataFrame(batch, schema={"line": pl.UInt32, "fields": pl.List(pl.String)}, orient="row")


def _unquote(field: pl.Expr, all_quoted: bool) -> pl.Expr:
    """Undoes a spreadsheet's quoting, which doubles the quotes inside; a headline in bare quotes stays."""
    quoted = field.str.contains(r'^"([^"]|"")*"$') & (field.str.contains('""', literal=True) | all_quoted)
    inside = field.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    return pl.when(quoted).then(inside).otherwise(field)
