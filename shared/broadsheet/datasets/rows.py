"""Checks on a table's rows that name the place of the first bad one."""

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
    found = "" if value is None else f", found {str(first.select(value).item())[:80]!r}"
    raise BroadsheetError(f"{path}, {place} {first[place].item()}: {problem}{found}")


def unix_seconds(time: pl.Expr) -> pl.Expr:
    """A time without a zone is taken as UTC; only differences between times matter."""
    return time.dt.epoch("us") / 1e6


def unreadable(path: Path, error: Exception) -> BroadsheetError:
    return BroadsheetError(f"{path} cannot be read: {str(error).splitlines()[0]}")
