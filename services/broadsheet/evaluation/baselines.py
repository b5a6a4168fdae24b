"""Rivals that need no bundle. They are fitted on the splits before the test split."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from broadsheet.arrays import Doubles, Floats, Ints
from broadsheet.catalog.table import Catalog
from broadsheet.errors import BroadsheetError
from broadsheet.evaluation.clicks import readers_by_row
from broadsheet.evaluation.visit import Visit
from broadsheet.readers.profile import Profile
from broadsheet.signals.traffic import CLICKS, HALF_LIFE_NAMES, Traffic

Scorer = Callable[[str, Profile, Ints], Floats]
"""A user's id and profile, and distinct catalogue rows, to a score for each row."""

VisitScorer = Callable[[Visit, Ints], NDArray[np.number]]

_HOUR = HALF_LIFE_NAMES.index("1h")


def for_visits(scorer: Scorer) -> VisitScorer:
    return lambda visit, rows: scorer(visit.impression.user, visit.profile, rows)


def trending(catalog: Catalog, traffic: Traffic) -> VisitScorer:
    """Clicks with a half-life of an hour, from the same live counts that the bundles see."""

    def score(visit: Visit, rows: Ints) -> Doubles:
        return traffic.counts(catalog.keys[rows], visit.impression.time)[:, CLICKS, _HOUR]

    return score


def _indifferent(visit: Visit, rows: Ints) -> Doubles:
    """Every baseline's ties are broken at random."""
    return np.zeros(len(rows))


def _popularity(clicks: pl.DataFrame, catalog: Catalog) -> VisitScorer:
    readers = readers_by_row(clicks, len(catalog.articles))
    return lambda _, rows: readers[rows]


def _als(clicks: pl.DataFrame, catalog: Catalog) -> VisitScorer:
    """A reader's factors are solved from their clicks so far, so one who is new since training has some."""
    try:
        from implicit.cpu.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits
    except ModuleNotFoundError as error:
        raise BroadsheetError(
            'the als baseline needs implicit: pip install ".[cpu,train]", or leave als out of --baselines'
        ) from error
    if clicks.is_empty():
        return _indifferent

    def matrix(users: Ints, rows: Ints) -> sparse.csr_matrix[np.float32]:
        shape = int(users.max(initial=0)) + 1, len(catalog.articles)
        return sparse.csr_matrix((np.ones(len(rows), np.float32), (users, rows)), shape=shape)

    with threadpool_limits(1, "blas"):  # implicit runs its own threads
        model = AlternatingLeastSquares(factors=32, regularization=10, alpha=10, random_state=0)
        model.fit(matrix(clicks["user"].rle_id().to_numpy(), clicks["row"].to_numpy()), show_progress=False)

    def score(visit: Visit, rows: Ints) -> Floats:
        read = catalog.rows_of(visit.profile.read_keys)
        scores: Floats = model.item_factors[rows] @ model.recalculate_user(0, matrix(0 * read, read))
        return scores

    return score


BASELINES: dict[str, Callable[[pl.DataFrame, Catalog, Traffic], VisitScorer]] = {
    "random": lambda *_: _indifferent,
    "popularity": lambda clicks, catalog, _: _popularity(clicks, catalog),
    "trending": lambda _, catalog, traffic: trending(catalog, traffic),
    "als": lambda clicks, catalog, _: _als(clicks, catalog),
}
"""Each is made from the clicks before the test split, the catalogue and the live counts."""
