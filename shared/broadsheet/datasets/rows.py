"""Checks on a table's rows that name the place of the first bad one."""

import csv
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from broadsheet.errors import BroadsheetError


def refuse_rows(
    table: pl.DataFrame, path: Path, bad: pl.Expr, problem: str, value: pl.Expr | None = None
) -> None:
    """Raises for the first row where `bad` holds. The table's first column is named "line" or "row"."""
    first = table.filter(bad).head(1)
    if first.is_empty():
        return
    place = table.columns[0]
    found = None if value is None else str(first.select(value).item())
    raise bad_row(path, f"{place} {first[place].item()}", problem, found)


def bad_row(origin: Path | str, place: str, problem: str, value: str | None = None) -> BroadsheetError:
    found = "" if value is None else f", found {value[:80]!r}"
    return BroadsheetError(f"{origin}, {place}: {problem}{found}")


def check_row_count(path: Path, count: int, most: int) -> None:
    if count > most:
        raise BroadsheetError(f"{path} has more than {most:,} rows; split it into several files")


def unix_seconds(time: pl.Expr) -> pl.Expr:
    """A time without a zone is taken as UTC; only differences between times matter."""
    return time.dt.epoch("us") / 1e6


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a library's complaint about the file into one line that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise BroadsheetError(f"{path} cannot be read: it is not UTF-8 text; save it as UTF-8") from error
    except (pl.exceptions.PolarsError, OSError, EOFError, csv.Error, zlib.error) as error:
        raise BroadsheetError(f"{path} cannot be read: {str(error).splitlines()[0]}") from error
