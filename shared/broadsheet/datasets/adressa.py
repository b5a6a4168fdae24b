"""Adressa (Gulla et al., 2017): a JSON Lines file of page views per day, with no impressions."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from broadsheet.datasets.lines import line_batches
from broadsheet.datasets.log import RawLog, Split
from broadsheet.datasets.markup import plain_text
from broadsheet.datasets.rows import bad_row, refuse_rows
from broadsheet.datasets.times import parse_time
from broadsheet.errors import BroadsheetError

_DAY = re.compile(r"20\d{6}(\.(jsonl?|ndjson|txt))?(\.gz)?")
_JSON_LINES = re.compile(r".+\.(jsonl|ndjson)(\.gz)?")
_OF_ARTICLE = ("title", "category1", "canonicalUrl", "publishtime")
_EVENT = pl.Struct(dict.fromkeys(("userId", "time", "id", *_OF_ARTICLE), pl.String))
_SECTIONS = r"^\w+://[^/]+((?:/\d*[^/\d][^/]*)+)/"  # the folders of a URL, up to its date
_NOT_AN_EVENT = "expected one whole JSON object on each line, with single values for " + ", ".join(
    field.name for field in _EVENT.fields
)


def days(folder: Path) -> list[Path]:
    """The files named for a day, and other JSON Lines files that start with Adressa's keys."""

    def is_day(path: Path) -> bool:
        if not _JSON_LINES.fullmatch(path.name) or _DAY.fullmatch(path.name):
            return bool(_DAY.fullmatch(path.name))
        keys = pl.all_horizontal(
            pl.col("text").str.contains(f'"{key}"') for key in ("eventId", "sessionStart")
        )
        return any(len(batch.filter(keys)) for batch in islice(line_batches(path), 1))

    return [path for path in sorted(folder.iterdir()) if path.is_file() and is_day(path)]


def read(folders: Sequence[Path]) -> RawLog:
    described, splits = [], []
    for folder in folders:
        clicks = []
        for views in (batch for path in days(folder) for batch in _article_views(path)):
            clicks.append(views.select("time", user="userId", article="id").cast({"article": pl.Categorical}))
            described.append(_descriptions(views))
        if not clicks:
            raise BroadsheetError(f"{folder} has no views of articles, which are the events with an id")
        splits.append(Split.of_clicks(folder.name, pl.concat(clicks)))
    in_url = pl.col("canonicalUrl").str.extract(_SECTIONS).str.slice(1).str.split("/")
    sections = pl.coalesce(pl.col("category1").str.split("|"), in_url)
    articles = _descriptions(pl.concat(described)).select(
        "id",
        pl.col("title").map_elements(plain_text, pl.String),
        summary=pl.lit(""),
        category=sections.list.first(),
        subcategory=sections.list.get(1, null_on_oob=True),
        url="canonicalUrl",
        entities=pl.lit([], pl.List(pl.String)),
        publish_time="publishtime",
    )
    return RawLog(articles, splits, language="nb")


def _descriptions(views: pl.DataFrame) -> pl.DataFrame:
    """The first value of each field, since a later title may be a rewrite. Some events have none."""
    return views.group_by("id").agg(pl.col(_OF_ARTICLE).drop_nulls().first())


def _article_views(path: Path) -> Iterator[pl.DataFrame]:
    text = pl.col("text")
    for batch in line_batches(path):
        batch = batch.with_columns(text.str.strip_chars()).filter(text != "")
        refuse_rows(batch, path, ~(text.str.starts_with("{") & text.str.ends_with("}")), _NOT_AN_EVENT, text)
        # Most events are views of front pages, which need no parsing.
        events = _decoded(path, batch.filter(text.str.contains('"id"', literal=True)))
        views = events.with_columns(pl.col(pl.String).str.strip_chars().replace("", None)).drop_nulls("id")
        for name in ("userId", "time"):
            refuse_rows(views, path, pl.col(name).is_null(), f"{name} is missing")
        seconds = pl.col("time").cast(pl.Float64, strict=False)
        unix = seconds.is_between(1e8, 1e10).fill_null(False)
        refuse_rows(views, path, ~unix, "expected time in Unix seconds", pl.col("time"))
        if len(views):
            yield views.with_columns(seconds, _publish_times(path, views))


def _decoded(path: Path, batch: pl.DataFrame) -> pl.DataFrame:
    """Polars does not say which line it cannot parse, so a failed batch is halved until that is plain."""
    try:
        return batch.select("line", pl.col("text").str.json_decode(_EVENT)).unnest("text")
    except pl.exceptions.PolarsError as error:
        if len(batch) == 1:
            raise bad_row(path, f"line {batch['line'][0]}", _NOT_AN_EVENT, batch["text"][0]) from error
    return pl.concat(_decoded(path, half) for half in batch.iter_slices((len(batch) + 1) // 2))


def _publish_times(path: Path, views: pl.DataFrame) -> pl.Expr:
    distinct = views.drop_nulls("publishtime").unique("publishtime", keep="first", maintain_order=True)
    seconds = {}
    for line, text in distinct.select("line", "publishtime").iter_rows():
        try:
            seconds[text] = time.timestamp() if (time := parse_time(text)) else None
        except ValueError as error:
            raise bad_row(path, f"line {line}", "expected publishtime in ISO 8601", text) from error
    return pl.col("publishtime").replace_strict(seconds, default=None, return_dtype=pl.Float64)
