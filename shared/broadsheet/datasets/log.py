"""A click log in one form, whatever its format on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from broadsheet.catalog.labels import UNTITLED
from broadsheet.errors import BroadsheetError
from broadsheet.v1.catalog_pb2 import Article

ARTICLE_TEXT = ("id", "title", "summary", "category", "subcategory", "url")

_UNDATED_AGE = 7 * 86_400.0  # an article or click that the log never dates is this much older than the log


@dataclass(frozen=True)
class Split:
    """One period of a log. Times are Unix seconds; articles are ids when read, rows within a `ClickLog`.

    impressions, in file order: id, user, time, shown (list), clicked (list; null without labels).
    histories, one row per user: user, articles (list, oldest first), times (list; null if not recorded).
    """

    name: str
    impressions: pl.DataFrame
    histories: pl.DataFrame

    @property
    def labelled(self) -> bool:
        return self.impressions["clicked"].null_count() == 0


@dataclass(frozen=True)
class ClickLog:
    """articles: the `ARTICLE_TEXT` columns, entities (list), publish_time, and logged (the log cites it)."""

    articles: pl.DataFrame
    splits: Sequence[Split]  # earliest first
    language: str

    def article_messages(self, *, logged_only: bool = True, shift: float = 0) -> Iterator[Article]:
        """In row order, with `shift` seconds added to each publish time."""
        articles = self.articles.filter("logged") if logged_only else self.articles
        for row in articles.drop("logged").iter_rows(named=True):
            time = row.pop("publish_time")
            article = Article(**row)
            article.publish_time.FromMicroseconds(round((time + shift) * 1e6))
            yield article


def assemble(articles: pl.DataFrame, splits: Sequence[Split], language: str) -> ClickLog:
    """Dates the articles, adds untitled ones for ids that the table lacks, and turns ids into rows.

    An article is as old as its first appearance, or as its publish time where that is earlier.
    """
    for earlier, later in pairwise(splits):
        overlap = earlier.impressions["time"].to_numpy().max() - later.impressions["time"].to_numpy().min()
        if overlap > 0:
            raise BroadsheetError(
                f"split {later.name} starts {overlap:,.0f} seconds before {earlier.name} ends; "
                "split the log by time, or scores would use clicks from their future"
            )
    undated = min(split.impressions.select(pl.min("time")).item() for split in splits) - _UNDATED_AGE
    appearances = pl.concat([table for split in splits for table in _appearances(split)])
    first_seen = appearances.drop_nulls("id").group_by("id").agg(first=pl.min("time"), logged=True)
    table = (
        articles.unique("id", keep="last")
        .join(first_seen.collect(engine="streaming"), on="id", how="full", coalesce=True)
        .select(
            pl.col(ARTICLE_TEXT).fill_null(""),
            pl.col("entities").fill_null([]),
            pl.col("logged").fill_null(False),
            publish_time=pl.min_horizontal("publish_time", "first").fill_null(undated),
        )
        .with_columns(pl.col("title").str.strip_chars().replace("", UNTITLED))
        .sort("logged", "id", descending=[True, False])
    )
    as_rows = pl.List(pl.Enum(table["id"]))

    def rows(name: str) -> pl.Expr:
        return pl.col(name).cast(as_rows).to_physical().cast(pl.List(pl.UInt32))

    clicks = pl.col("articles").list.len().cast(pl.Int64)
    in_order = pl.int_ranges(-clicks, 0).cast(pl.List(pl.Float64)) + undated
    numbered = [
        Split(
            split.name,
            split.impressions.with_columns(rows("shown"), rows("clicked")),
            split.histories.with_columns(rows("articles"), pl.col("times").fill_null(in_order)),
        )
        for split in splits
    ]
    return ClickLog(table, numbered, language)


def _appearances(split: Split) -> list[pl.LazyFrame]:
    impressions, histories = split.impressions.lazy(), split.histories.lazy()
    timed, never = pl.col("times").is_not_null(), pl.lit(None, pl.Float64)
    return [
        impressions.select(id="shown", time="time").explode("id"),
        impressions.select(id="clicked", time=never).explode("id"),  # a label must not date an article
        histories.filter(timed).select(id="articles", time="times").explode("id", "time"),
        histories.filter(~timed).select(id="articles", time=never).explode("id"),
    ]
