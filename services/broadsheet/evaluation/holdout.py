"""Gjelstad and Fålun's leave-one-out: each reader's last click, among articles that they never clicked."""

from dataclasses import replace

import numpy as np
import polars as pl

from broadsheet.arrays import Ints, among
from broadsheet.catalog.table import Catalog
from broadsheet.datasets.log import Split
from broadsheet.evaluation.clicks import FIRST_ROW
from broadsheet.evaluation.visit import Visit

NEGATIVES = 99


class Holdout:
    def __init__(self, test: Split, clicks: pl.DataFrame, catalog: Catalog) -> None:
        """`clicks` are those of the whole log, sorted."""
        clicked = test.impressions.with_row_index().filter(pl.col("clicked").list.len() > 0)
        last = clicked.sort("time", maintain_order=True).unique("user", keep="last")
        self.indices: Ints = np.sort(last["index"].to_numpy().astype(np.int64))
        self._held = set(self.indices.tolist())
        self._rows = clicks["row"].to_numpy()
        spans = clicks.with_row_index().group_by("user").agg(pl.min("index"), pl.len())
        self._spans = {user: slice(start, start + count) for user, start, count in spans.iter_rows()}
        self._by_age = catalog.publish_times[FIRST_ROW : len(catalog.articles)].argsort(kind="stable")
        self._by_age += FIRST_ROW
        self._publish_times = catalog.publish_times[self._by_age]

    def case(self, visit: Visit) -> Visit | None:
        """If the visit holds its reader's last click, the same with that click and the drawn candidates."""
        impression = visit.impression
        if impression.index not in self._held:
            return None
        rng, ever = visit.rng("negatives"), self._rows[self._spans[impression.user]]
        existing = int(self._publish_times.searchsorted(impression.time, "right"))
        drawn = self._by_age[rng.choice(existing, min(existing, NEGATIVES + len(ever)), replace=False)]
        clicked = impression.clicked[-1:]
        shown = rng.permutation(np.append(drawn[~among(drawn, ever)][:NEGATIVES], clicked))
        return replace(visit, impression=replace(impression, shown=shown, clicked=clicked))
