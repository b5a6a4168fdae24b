"""Accuracy within impressions, as MIND's official scorer defines it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from broadsheet.arrays import Floats, Ints, Mask


def accuracy(scores: Floats, clicked: Mask, sizes: Ints, cutoffs: Sequence[int] = (5, 10)) -> pl.DataFrame:
    """A row of metrics per impression. `scores` and `clicked` run through all of them; `sizes` divides them.

    auc: the share of (clicked, unclicked) pairs in the right order, a tie counting half. Null without both.
    mrr: the mean of 1 / rank over all the clicks. Null without a click.
    ndcg@k: the sum of 1 / log2(1 + rank) over clicks ranked k or better, over the best possible sum. Null
    without a click. Here and in mrr, equal scores keep their order. A mean skips the nulls.
    """
    click, rank = pl.col("clicked"), pl.col("rank")
    clicks, size = click.sum().cast(pl.Float64), pl.len()

    def gain(ranks: pl.Expr, cutoff: int) -> pl.Expr:
        return ((ranks <= cutoff) / (ranks + 1).log(2) * click).sum()

    table = _by_impression(scores, sizes).with_columns(clicked=clicked)
    table = table.with_columns(
        midrank=pl.col("score").rank("average").over("impression"), best=click.cum_sum().over("impression")
    )
    metrics = table.group_by("impression", maintain_order=True).agg(
        auc=((pl.col("midrank") * click).sum() - clicks * (clicks + 1) / 2) / (clicks * (size - clicks)),
        mrr=(click / rank).sum() / clicks,
        **{f"ndcg@{k}": gain(rank, k) / gain(pl.col("best").clip(1), k) for k in cutoffs},
    )
    return metrics.drop("impression").fill_nan(None)


def ranks(scores: Floats, sizes: Ints) -> pl.Series:
    """For each impression, its candidates' ranks from 1, in the candidates' order."""
    return _by_impression(scores, sizes).group_by("impression", maintain_order=True).agg("rank")["rank"]


def _by_impression(scores: Floats, sizes: Ints) -> pl.DataFrame:
    table = pl.DataFrame({"impression": np.repeat(np.arange(len(sizes)), sizes), "score": scores})
    return table.with_columns(rank=(-pl.col("score")).rank("ordinal").over("impression"))
