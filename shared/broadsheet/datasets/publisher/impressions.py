"""Gathers the articles that were shown together, and finds the impression that each click came from."""

from pathlib import Path

import polars as pl

from broadsheet.datasets.log import Split
from broadsheet.errors import BroadsheetError
from broadsheet.progress import console

CLICK_WITHIN = 1_800.0  # seconds after an article was shown

_CLICK = ("user", "time", "article")


def split_of(folder: Path, activity: pl.DataFrame) -> Split:
    """From the `ACTIVITY` rows of all the folder's tables."""
    views, clicks = activity.filter("shown"), activity.filter(~pl.col("shown"))
    if views.is_empty():
        if len(clicks.drop_nulls(_CLICK)) < len(clicks) or clicks.is_empty():
            raise BroadsheetError(f"{folder} needs impressions, or else clicks with users and times")
        return Split.of_clicks(folder.name, clicks)
    views = _grouped(views)
    if views["number"].is_unique().all():
        raise BroadsheetError(
            f"{folder}: no two articles were shown together; give those that were the same time, or the same "
            'id in a column named with impression = "NAME" under the table\'s [section] in columns.toml'
        )
    traced = _traced(clicks, views)
    hits = traced.drop_nulls("number").select("number", "article", hit=True).unique()
    loose = traced.filter(pl.col("number").is_null())
    if len(loose):
        if hits.is_empty() and not views["clicked"].any():
            raise BroadsheetError(
                f"{folder}: no click belongs to an impression; the tables must share impression ids, or else "
                "user ids, article ids and a time zone"
            )
        console.print(f"Clicks in {folder} that belong to no impression: {len(loose):,} of {len(clicks):,}")
    article, hit = pl.col("article"), pl.col("hit").fill_null(False) | pl.col("clicked").fill_null(False)
    impressions = (
        views.join(hits, on=["number", "article"], how="left", maintain_order="left")
        .group_by("number", maintain_order=True)
        .agg(
            id=pl.coalesce("impression", pl.col("number").cast(pl.String)).first(),
            user=pl.first("user"),
            time=pl.first("time"),
            shown=article.unique(maintain_order=True),
            clicked=article.filter(hit).unique(maintain_order=True),
        )
        .drop("number")
    )
    if clicks.is_empty() and views["clicked"].is_null().all():
        impressions = impressions.with_columns(clicked=pl.lit(None, pl.List(pl.String)))
    return Split(folder.name, impressions, loose_clicks=loose.select(_CLICK).drop_nulls())


def _grouped(views: pl.DataFrame) -> pl.DataFrame:
    """Numbers the impressions from 1, and gives all the rows of each the time of its earliest."""
    key = ["user", "impression", "moment"]
    return (
        views.with_row_index("place")
        .with_columns(moment=pl.when(pl.col("impression").is_null()).then("time"))
        .with_columns(pl.min("time", "place").over(key))
        .with_columns(number=pl.col("place").rank("dense"))
    )


def _traced(clicks: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    """The clicks with their impression's number, or null.

    It is the one that the click names, or else the last to have shown the article to that user.
    """
    named = clicks.with_row_index("click").join(
        views.select("impression", "article", "number", viewer="user"), on=["impression", "article"]
    )
    named = named.filter((pl.col("user") == pl.col("viewer")).fill_null(True)).select("click", named="number")
    clicks = clicks.with_row_index("click").join(named.unique("click", keep="first"), on="click", how="left")
    latest = clicks.sort("time", "click").join_asof(
        views.select(*_CLICK, "number").sort("time", "number"),
        on="time",
        by=["user", "article"],
        tolerance=CLICK_WITHIN,
        check_sortedness=False,
    )
    return latest.with_columns(number=pl.coalesce("named", "number"))
