"""How high the clicked articles stand.

`scores` and `clicked` run through all the impressions, and `sizes` divides them. The result has a row per
impression; its `mean()` skips the nulls. Except in AUC, equal scores keep their order.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from broadsheet.arrays import Doubles, Ints
from broadsheet.metrics.inputs import (
    PAD,
    Lists,
    MetricError,
    as_cutoffs,
    as_integers,
    as_lists,
    as_numbers,
    check_lengths,
    contained,
    ratio,
)

_BATCH = 512  # impressions sorted together: few enough to stay in the processor's cache


class _Hits(NamedTuple):
    """The clicks that are in a list, by list and then by rank."""

    owners: Ints
    ranks: Ints
    clicks: Ints  # by list, with those that it misses

    def total(self, values: ArrayLike) -> Doubles:
        return np.bincount(self.owners, values, len(self.clicks)).astype(np.float64)

    def ndcg(self, k: int) -> Doubles:
        depth = min(k, int(self.clicks.max(initial=0)))
        ideal = np.append(0, (1 / np.log2(np.arange(depth) + 2)).cumsum())[self.clicks.clip(max=k)]
        return ratio(self.total((self.ranks <= k) / np.log2(self.ranks + 1)), ideal)


def accuracy(
    scores: ArrayLike, clicked: ArrayLike, sizes: ArrayLike, cutoffs: Sequence[int] = (5, 10)
) -> pl.DataFrame:
    """The metrics of MIND's official scorer. No impressions give no rows.

    auc: the share of (clicked, unclicked) pairs in the right order, a tie counting half. Null without both.
    mrr: the mean of 1 / rank over all the clicks. Null without a click.
    ndcg@k: the sum of 1 / log2(1 + rank) over clicks ranked k or better, over the best possible sum. Null
    without a click.
    """
    hits, midranks, sizes = _find_clicks(scores, clicked, sizes)
    pairs = hits.clicks * (sizes - hits.clicks)
    lost = hits.total(midranks) - hits.clicks * (hits.clicks + 1) / 2
    columns = {"auc": ratio(pairs - lost, pairs), "mrr": ratio(hits.total(1 / hits.ranks), hits.clicks)}
    return _table(columns | {f"ndcg@{k}": hits.ndcg(k) for k in as_cutoffs(cutoffs)})


def top_k(
    scores: ArrayLike, clicked: ArrayLike, sizes: ArrayLike, cutoffs: Sequence[int] = (5, 10)
) -> pl.DataFrame:
    """With h clicks among the first k, of c in all. Null without a click; no impressions give no rows.

    first_hit_mrr: 1 / the rank of the highest click.
    hr@k: 1 if h > 0, else 0.
    precision@k: h / k, even where there are fewer than k candidates.
    recall@k: h / c.
    f1@k: their harmonic mean, 2h / (k + c).
    ndcg@k: as in `accuracy`.
    """
    return _at_cutoffs(_find_clicks(scores, clicked, sizes)[0], cutoffs)


def list_accuracy(lists: Lists, clicked: Lists, cutoffs: Sequence[int] = (5, 10)) -> pl.DataFrame:
    """`top_k` for lists of distinct articles that may miss the distinct articles `clicked`.

    A list without a hit, or an empty one, scores 0 throughout. Null without a click.
    """
    lists, clicked = as_lists("lists", lists), as_lists("clicked", clicked)
    check_lengths(lists=len(lists), clicked=len(clicked))
    owners, places = np.nonzero(contained(lists, clicked))
    return _at_cutoffs(_Hits(owners, places + 1, (clicked != PAD).sum(1)), cutoffs)


def ranks(scores: ArrayLike, sizes: ArrayLike) -> Ints:
    """Each candidate's rank from 1 within its impression, in the candidates' order."""
    scores, sizes = _checked(scores, sizes)
    found = np.empty(len(scores), np.int64)
    for order, _, places in _sorted_batches(scores, sizes):
        found[order] = places
    return found


def _at_cutoffs(hits: _Hits, cutoffs: Sequence[int]) -> pl.DataFrame:
    judged = hits.clicks > 0
    is_first = np.diff(hits.owners, prepend=-1) != 0
    columns = {"first_hit_mrr": ratio(hits.total(is_first / hits.ranks), judged)}
    for k in as_cutoffs(cutoffs):
        found = hits.total(hits.ranks <= k)
        columns[f"hr@{k}"] = ratio(found > 0, judged)
        columns[f"precision@{k}"] = ratio(found, k * judged)
        columns[f"recall@{k}"] = ratio(found, hits.clicks)
        columns[f"f1@{k}"] = ratio(2 * found, (k + hits.clicks) * judged)
        columns[f"ndcg@{k}"] = hits.ndcg(k)
    return _table(columns)


def _table(columns: Mapping[str, Doubles]) -> pl.DataFrame:
    return pl.DataFrame(columns, nan_to_null=True)


def _checked(scores: ArrayLike, sizes: ArrayLike) -> tuple[NDArray[Any], Ints]:
    scores, sizes = as_numbers("scores", scores), as_integers("sizes", sizes)
    if sizes.sum() != len(scores):
        raise MetricError(f"sizes add up to {sizes.sum():,}, but there are {len(scores):,} scores")
    return scores if scores.dtype.kind == "f" else scores.astype(np.float64), sizes


def _sorted_batches(scores: NDArray[Any], sizes: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    """The candidates' indices by impression and falling score, with the impression and rank of each."""
    starts = sizes.cumsum() - sizes
    for first in range(0, len(sizes), _BATCH):
        batch, start = sizes[first : first + _BATCH], starts[first]
        local = np.arange(len(batch), dtype=np.uint16).repeat(batch)  # 16 bits get a radix sort
        order = start + np.lexsort((-scores[start : start + len(local)], local))
        owners = first + local.astype(np.int64)
        yield order, owners, np.arange(start + 1, start + 1 + len(local)) - starts[owners]


def _find_clicks(scores: ArrayLike, clicked: ArrayLike, sizes: ArrayLike) -> tuple[_Hits, Doubles, Ints]:
    """Also each click's mean rank among the candidates that it ties with, and the checked sizes."""
    (scores, sizes), clicked = _checked(scores, sizes), as_numbers("clicked", clicked)
    check_lengths(scores=len(scores), clicked=len(clicked))
    if clicked.dtype != np.bool_ and ((clicked != 0) & (clicked != 1)).any():
        raise MetricError("clicked must hold only 0 and 1")
    found: list[tuple[Ints, Ints, Doubles]] = [(sizes[:0], sizes[:0], np.zeros(0))]
    for order, owners, places in _sorted_batches(scores, sizes):
        falling, at = scores[order], np.flatnonzero(clicked[order])
        opens_tie = places == 1
        opens_tie[1:] |= falling[1:] != falling[:-1]
        edges = np.append(np.flatnonzero(opens_tie), len(order))
        tie = edges.searchsorted(at, "right")
        found.append((owners[at], places[at], (places[edges[tie - 1]] + places[edges[tie] - 1]) / 2))
    owners, places, midranks = map(np.concatenate, zip(*found, strict=True))
    return _Hits(owners, places, np.bincount(owners, minlength=len(sizes))), midranks, sizes
