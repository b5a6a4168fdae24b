"""Who clicked what, by catalogue row."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from broadsheet.arrays import Ints
from broadsheet.datasets.log import Split

FIRST_ROW = 1
"""The catalogue row of a log's first article."""


def clicks_of(splits: Sequence[Split], *, histories: bool = True) -> pl.DataFrame:
    """The distinct pairs of user and row, sorted."""
    tables = [split.clicks().lazy().select("user", row="article") for split in splits]
    if histories:
        tables += [split.histories.lazy().select("user", row="articles").explode("row") for split in splits]
    if not tables:
        return pl.DataFrame(schema={"user": pl.String, "row": pl.Int64})
    pairs = pl.concat(tables).drop_nulls().unique()
    numbered = pairs.with_columns(pl.col("row").cast(pl.Int64) + FIRST_ROW)
    return numbered.sort("user", "row").collect(engine="streaming")


def readers_by_row(clicks: pl.DataFrame, rows: int) -> Ints:
    return np.bincount(clicks["row"].to_numpy(), minlength=rows)
