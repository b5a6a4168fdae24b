"""Gives each click of a log without impressions some live articles to be ranked among."""

from dataclasses import replace

import numpy as np
import polars as pl

from broadsheet.arrays import Doubles, Ints, Mask, among
from broadsheet.datasets.log import LIVE_WINDOW, ClickLog, Split
from broadsheet.errors import BroadsheetError
from broadsheet.progress import console
from broadsheet.signals.traffic import LAG

NEGATIVES = 20

_TRIES = 4 * NEGATIVES  # articles looked at for each click, as some are read or not live just then
_BLOCK_SECONDS, _BLOCK_CLICKS = 3_600, 20_000  # the most that share one shuffle of the live articles


def with_negatives(log: ClickLog) -> ClickLog:
    """A split's draws depend only on itself and the splits before it, so they are alike in every reading."""
    splits = list(log.splits)
    for number, split in enumerate(splits):
        if split.sampled:
            clicks = pl.concat(earlier.clicks() for earlier in log.splits[: number + 1])
            splits[number] = _sampled(split, clicks, log.articles, np.random.default_rng(number))
    return replace(log, splits=splits)


def _sampled(split: Split, clicks: pl.DataFrame, articles: pl.DataFrame, rng: np.random.Generator) -> Split:
    """`clicks` are all those up to the split's end."""
    spells = _spells(clicks, articles)
    reader = pl.col("user").cast(pl.Enum(clicks["user"].unique())).to_physical().cast(pl.Int64) * 2**32
    firsts = clicks.group_by("user", "article").agg(first=pl.min("time"))
    read = firsts.select(reader + pl.col("article")).to_series().sort().to_numpy()
    time = pl.col("time")
    table = (
        split.impressions.with_columns(article=pl.col("clicked").list.first(), reader=reader)
        .sort("time", maintain_order=True)
        .join(firsts, on=["user", "article"], how="left", maintain_order="left")
        .join_asof(spells, left_on="time", right_on="start", by="article", check_sortedness=False)
    )
    # No negative is read already or out of play, so a click on such an article would give itself away.
    fair = (time == pl.col("first")) & (time < pl.col("end")).fill_null(False)
    table = table.with_columns(fair=fair & pl.struct("user", "article").is_first_distinct())
    blocks = (
        block
        for hour in table.filter("fair").with_columns(hour=time // _BLOCK_SECONDS).partition_by("hour")
        for block in hour.iter_slices(_BLOCK_CLICKS)
    )
    lists = pl.concat([table["shown"].clear(), *(_lists(block, spells, read, rng) for block in blocks)])
    drawn, opposed = table.filter("fair").with_columns(shown=lists), pl.col("shown").list.len() > 1
    impressions = drawn.filter(opposed).select(split.impressions.columns)
    if impressions.is_empty():
        raise BroadsheetError(
            f"split {split.name} has no click on a live article with another to rank it against; "
            "give a longer log, or the articles' publish times"
        )
    loose = pl.concat([table.filter(~pl.col("fair")), drawn.filter(~opposed)]).select(
        "user", "time", "article"
    )
    console.print(
        f"{split.name} has only clicks: {len(impressions):,} of {len(table):,} get sampled negatives"
    )
    return replace(split, impressions=impressions, loose_clicks=loose)


def _spells(clicks: pl.DataFrame, articles: pl.DataFrame) -> pl.DataFrame:
    """article, start, end: when it is live, as `Replay` has it. One article's spells do not overlap."""
    published = articles.with_row_index("article").filter("logged").select("article", time="publish_time")
    time = pl.col("time")
    begins = (pl.col("article") != pl.col("article").shift()) | (time.diff() + LAG > LIVE_WINDOW)
    return (
        pl.concat([published, clicks.select("article", "time")])
        .sort("article", "time")
        .group_by("article", spell=begins.fill_null(True).cum_sum())
        .agg(start=time.min() + LAG, end=time.max() + LIVE_WINDOW)
        .drop("spell")
        .sort("start", "article")
    )


def _lists(block: pl.DataFrame, spells: pl.DataFrame, read: Ints, rng: np.random.Generator) -> pl.Series:
    """For each click, its article among up to `NEGATIVES` others. `read` holds reader + article, sorted."""
    times: Doubles = block["time"].to_numpy()[:, None]
    pool = spells.filter(pl.col("start") <= times.max(), pl.col("end") > times.min())
    # A run of a shuffled pool is a uniform draw without repeats.
    runs = rng.integers(len(pool), size=(len(block), 1)) + np.arange(min(_TRIES, len(pool)))
    tried = rng.permutation(len(pool)).take(runs, mode="wrap")
    rows, starts, ends = (column.to_numpy()[tried] for column in pool.select("article", "start", "end"))
    kept: Mask = (starts <= times) & (times < ends) & ~among(block["reader"].to_numpy()[:, None] + rows, read)
    kept &= kept.cumsum(1) <= NEGATIVES
    clicks = np.arange(len(block))
    listed = pl.DataFrame(
        {
            "click": np.concatenate((clicks, clicks.repeat(kept.sum(1)))),
            "shown": np.concatenate((block["article"].to_numpy(), rows[kept])),
        }
    )
    # Shuffled, because ties between scores go by position.
    shuffled = listed[rng.permutation(len(listed))]
    return shuffled.group_by("click").agg("shown").sort("click")["shown"]
