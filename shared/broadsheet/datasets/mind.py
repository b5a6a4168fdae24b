"""MIND (Wu et al., 2020): news.tsv and behaviors.tsv in a folder per split."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from broadsheet.datasets.delimited import first_lines, read_fields
from broadsheet.datasets.log import ARTICLE_TEXT, ClickLog, Split, assemble
from broadsheet.datasets.rows import refuse_rows, unix_seconds

MARKER = "behaviors.tsv"

_NEWS = ("id", "category", "subcategory", "title", "summary", "url", "title_entities", "summary_entities")
_NEWS_ROW = re.compile(r'^\s*"?N\d+"?\s*[\t,;]|\t\[(\]\s*$|\{"Label")', re.IGNORECASE)
_NEWS_HEADER = re.compile(
    r"id\W+category\W+sub.?category\W+title\W+\w+\W+url\W+title.?entities", re.IGNORECASE
)
_BEHAVIORS = ("id", "user", "time", "history", "shown")
# MIND's own spelling first, then those that spreadsheets and exports make of it. The month precedes the day.
_TIME_FORMATS = (
    "%m/%d/%y %I:%M:%S %p",
    "%m/%d/%Y %I:%M:%S %p",
    "%m/%d/%y %H:%M:%S",
    "%m/%d/%Y %H:%M:%S",
    "%m/%d/%y %H:%M",
    "%m/%d/%Y %H:%M",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.fZ",
)


def read(folders: Sequence[Path]) -> ClickLog:
    articles = pl.concat([read_news(folder / "news.tsv") for folder in folders])
    return assemble(articles, [_read_behaviors(folder / MARKER) for folder in folders], language="en")


def is_news(path: Path, *, has_header: bool) -> bool:
    """Whether the file starts with rows like those of news.tsv, or with a header of just its columns."""
    lines = first_lines(path)
    if has_header:
        return any(map(_NEWS_HEADER.search, lines))
    # Only the first full row counts, as it may be a header in another language.
    rows = (line for line in lines if len(re.findall(r"[^\t,;\n]+", line)) >= 3)
    return bool(_NEWS_ROW.search(next(rows, "")))


def read_news(path: Path) -> pl.DataFrame:
    return read_numbered_news(path).drop("line")


def read_numbered_news(path: Path) -> pl.DataFrame:
    table = read_fields(path, _NEWS, required=4)
    refuse_rows(table, path, pl.col("id") == "", "the article id is empty")
    listed = pl.col("title_entities", "summary_entities").str.contains(r"^(\[|$)")
    shifted = ~pl.all_horizontal(listed) | pl.any_horizontal(pl.col("id", "url").str.starts_with("["))
    refuse_rows(table, path, shifted, f"expected the fields in the order {', '.join(_NEWS)}")
    labels = pl.concat_str("title_entities", "summary_entities").str.extract_all(
        r'"Label": "(?:[^"\\]|\\.)*"'
    )
    names = pl.element().str.strip_prefix('"Label": ').str.json_path_match("$")
    return table.select(
        "line",
        *ARTICLE_TEXT,
        entities=labels.list.eval(names).list.drop_nulls().list.unique(maintain_order=True),
        publish_time=pl.lit(None, pl.Float64),
    )


def _read_behaviors(path: Path) -> Split:
    table = read_fields(path, _BEHAVIORS, required=5)
    table = table.with_columns(
        parsed=pl.coalesce(pl.col("time").str.to_datetime(form, strict=False) for form in _TIME_FORMATS)
    )
    shown = pl.col("shown")
    refuse_rows(table, path, pl.col("id") == "", "the impression id is empty")
    refuse_rows(table, path, pl.col("user") == "", "the user id is empty")
    refuse_rows(
        table, path, pl.col("parsed").is_null(), "expected a time like 11/15/2019 8:55:22 AM", pl.col("time")
    )
    refuse_rows(table, path, shown == "", "the impression has no articles")
    if table.select(shown.str.contains(r"-[01](\s|$)").any()).item():
        unlabelled = shown.str.replace_all(r"\S+-[01](\s+|$)", "")
        refuse_rows(table, path, unlabelled != "", "expected every article to end in -0 or -1", unlabelled)
        clicked = _words(shown.str.replace_all(r"\S+-0(\s+|$)", "").str.replace_all(r"-1(\s+|$)", " "))
        shown = shown.str.replace_all(r"-[01](\s+|$)", " ")
    else:
        clicked = pl.lit(None, pl.List(pl.String))
    impressions = table.select(
        "id", "user", time=unix_seconds(pl.col("parsed")), shown=_words(shown), clicked=clicked
    )
    # A user's history is the same on each of their lines. The earliest line cannot hold later clicks.
    histories = (
        table.sort("parsed", maintain_order=True)
        .unique("user", keep="first", maintain_order=True)
        .select("user", articles=_words(pl.col("history")), times=pl.lit(None, pl.List(pl.Float64)))
    )
    return Split(path.parent.name, impressions, histories)


def _words(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(r"\S+")
