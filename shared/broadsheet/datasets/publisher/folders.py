"""Finds and reads a publisher's tables: articles.* beside clicks.*, impressions.* or events.*."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from broadsheet.datasets import cells
from broadsheet.datasets.articles import article_columns, check_identified
from broadsheet.datasets.formats import read_table
from broadsheet.datasets.log import ARTICLE_TEXT, RawLog
from broadsheet.datasets.publisher.activity import activity
from broadsheet.datasets.publisher.columns import Columns, read_columns
from broadsheet.datasets.publisher.impressions import split_of
from broadsheet.datasets.rows import refuse_rows
from broadsheet.datasets.table import Table
from broadsheet.errors import BroadsheetError
from broadsheet.progress import console

MOST_ROWS = 5_000_000  # in one file, whose cells are all held as text while it is checked

_ACTIVITIES = ("impressions", "clicks", "events")
_ARTICLES: dict[str, pl.DataType] = {
    **dict.fromkeys(ARTICLE_TEXT, pl.String()),
    "entities": pl.List(pl.String),
    "publish_time": pl.Float64(),
}
_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet")


def holds_activity(folder: Path) -> bool:
    return any(_files(folder, kind) for kind in _ACTIVITIES)


def read(data: Path, folders: Sequence[Path]) -> RawLog:
    """`folders` are the splits, or `data` itself. The articles may be in either place."""
    columns = read_columns(data)
    places = dict.fromkeys((data, *folders))
    listed = [_articles(table, columns) for place in places for table in _tables(place, "articles", columns)]
    if not sum(map(len, listed)):
        raise BroadsheetError(f"{data} has no articles; put them in articles.csv, .jsonl or .parquet")
    articles, splits = pl.concat(listed), []
    for folder in folders:
        rows = pl.concat(
            activity(table, kind, columns) for kind in _ACTIVITIES for table in _tables(folder, kind, columns)
        )
        splits.append(split_of(folder, rows))
        _check_known(folder, rows["article"].unique(maintain_order=True), articles["id"])
    return RawLog(articles, splits, columns.language)


def _files(folder: Path, kind: str) -> list[Path]:
    """Such as clicks.csv, or its parts clicks-01.csv and clicks-02.csv."""
    name = re.compile(rf"{kind}([-_. ]?\d[-_\d]*)?(\.[a-z]\w*)+", re.IGNORECASE)
    named = [path for path in sorted(folder.iterdir()) if name.fullmatch(path.name) and path.is_file()]
    # A workbook or an archive is ignored beside a table. Alone, it is refused with the reason.
    tables = {path.stem for path in named if path.suffix.lower() in _SUFFIXES}
    beside = tables | {path.name for path in named}
    return [path for path in named if path.suffix.lower() in _SUFFIXES or path.stem not in beside]


def _tables(folder: Path, kind: str, columns: Columns) -> Iterator[Table]:
    stems: dict[str, Path] = {}
    for path in _files(folder, kind):
        if (other := stems.setdefault(path.stem.lower(), path)) != path:
            raise BroadsheetError(f"{folder} has both {other.name} and {path.name}; keep one")
        table = read_table(path, columns.vocabulary(kind), MOST_ROWS)
        table.mention_unread()
        yield table


def _articles(table: Table, columns: Columns) -> pl.DataFrame:
    check_identified(table, columns.vocabulary("articles").advice)
    found = article_columns(table, columns.clock)
    found["id"] = table.values("id", cells.reference)
    found["publish_time"] = [time and time.timestamp() for time in found["publish_time"]]
    absent = [None] * len(table.numbers)
    articles = pl.DataFrame({name: found.get(name, absent) for name in _ARTICLES}, _ARTICLES).select(
        pl.Series(table.unit, table.numbers),
        pl.coalesce(pl.col("id", "url").replace("", None)),
        pl.exclude("id"),
    )
    refuse_rows(articles, table.path, pl.col("id").is_null(), "the id is missing, and so is a URL")
    return articles.drop(table.unit)


def _check_known(folder: Path, cited: pl.Series, known: pl.Series) -> None:
    unknown = cited.filter(~cited.is_in(known.implode()))
    if len(unknown) == len(cited):
        raise BroadsheetError(
            f"{folder}: the articles table has none of the log's ids, such as {unknown[0]!r}; "
            'name the column that holds them with id = "NAME" under [articles] in columns.toml'
        )
    if len(unknown):
        console.print(
            f"Articles in {folder} that the articles table lacks, such as {unknown[0]!r}: "
            f"{len(unknown):,} of {len(cited):,}"
        )
