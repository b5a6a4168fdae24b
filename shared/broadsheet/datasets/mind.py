"""MIND (Wu et al., 2020): news.tsv and behaviors.tsv in a folder per split."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from broadsheet.datasets.delimited import field_batches, first_lines, read_fields
from broadsheet.datasets.log import ARTICLE_TEXT, RawLog, Split
from broadsheet.datasets.rows import refuse_rows, unix_seconds

MARKER = "behaviors.tsv"

_NEWS = ("id", "category", "subcategory", "title", "summary", "url", "title_entities", "summary_entities")
_NEWS_ROW = re.compile(r'^\s*"?N\d+"?\s*[\t,;]|\t\[(\]\s*$|\{"Label")', re.IGNORECASE)
_NEWS_HEADER = re.compile(
    r"id\W+category\W+sub.?category\W+title\W+\w+\W+url\W+title.?entities", re.IGNORECASE
)
_BEHAVIORS = ("id", "user", "time", "history", "shown")
_IDS = pl.List(pl.Categorical)
_LABELS = "expected every article to end in -0 or -1"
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


def read(folders: Sequence[Path]) -> RawLog:
    articles = pl.concat([read_news(folder / "news.tsv") for folder in folders])
    return RawLog(articles, [_read_behaviors(folder / MARKER) for folder in folders], language="en")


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
    """Ids become categories batch by batch: as text, those of MIND-large would take gigabytes."""
    impressions, histories = [], []
    for batch in field_batches(path, _BEHAVIORS, required=5):
        impressions.append(_impressions(path, batch))
        earliest = _earliest(batch.with_columns(impressions[-1]["time"]))
        histories.append(earliest.select("user", "time", articles=_words(pl.col("history")).cast(_IDS)))
    table, unlabelled = pl.concat(impressions), pl.col("clicked").is_null()
    if table["clicked"].null_count() < len(table):
        refuse_rows(table.select("line", "clicked"), path, unlabelled, _LABELS)
    by_user = _earliest(pl.concat(histories)).select(
        "user", "articles", times=pl.lit(None, pl.List(pl.Float64))
    )
    return Split(path.parent.name, table.drop("line"), by_user)


def _impressions(path: Path, table: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(parsed=pl.lit(None, pl.Datetime("us")))
    for form in _TIME_FORMATS:
        if table["parsed"].has_nulls():
            parsed = pl.col("time").str.to_datetime(form, time_unit="us", strict=False)
            table = table.with_columns(pl.col("parsed").fill_null(parsed))
    shown = pl.col("shown")
    refuse_rows(table, path, pl.col("id") == "", "the impression id is empty")
    refuse_rows(table, path, pl.col("user") == "", "the user id is empty")
    refuse_rows(
        table, path, pl.col("parsed").is_null(), "expected a time like 11/15/2019 8:55:22 AM", pl.col("time")
    )
    refuse_rows(table, path, shown == "", "the impression has no articles")
    ids, clicked = _words(shown), pl.lit(None)
    if table.select(shown.str.contains(r"-[01](\s|$)").any()).item():
        labelled = r"\S+-[01](?:\s+|$)"
        refuse_rows(
            table,
            path,
            ~shown.str.contains(f"^(?:{labelled})+$"),
            _LABELS,
            shown.str.replace_all(labelled, ""),
        )
        word = pl.element()
        clicked = ids.list.eval(word.filter(word.str.ends_with("-1")).str.strip_suffix("-1"))
        ids = ids.list.eval(word.str.head(-2))
    time = unix_seconds(pl.col("parsed"))
    columns = table.lazy().select(
        "line", "id", "user", time=time, shown=ids.cast(_IDS), clicked=clicked.cast(_IDS)
    )
    return columns.collect()


def _earliest(lines: pl.DataFrame) -> pl.DataFrame:
    """A user's history is the same on each of their lines. The earliest line cannot hold later clicks."""
    places = lines.select("user", "time").with_row_index().sort("time", maintain_order=True)
    return lines[places.unique("user", keep="first", maintain_order=True)["index"]]


def _words(text: pl.Expr) -> pl.Expr:
    """Splitting at one character is several times as fast as matching each word."""
    return pl.when(text != "").then(text.str.replace_all(r"\s{2,}|[^\S ]", " ").str.split(" ")).otherwise([])
