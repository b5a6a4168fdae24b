"""What is kept of a run: sums for all impressions, and whole lists for a sample of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from broadsheet.arrays import Doubles, Ints, Mask
from broadsheet.catalog.table import Catalog
from broadsheet.evaluation.plan import PAGE, Plan
from broadsheet.evaluation.visit import GROUPS, SLICES, Visit
from broadsheet.metrics.bootstrap import Tally
from broadsheet.metrics.inputs import PAD

GIVEN = "given"
"""The kind of list that orders named candidates. Its figures have no prefix."""

_SLICED = ("auc", "ndcg@10", "hr@10", "feed_hr@10")


def prefix(kind: str) -> str:
    return "" if kind == GIVEN else f"{kind}_"


class Sample:
    """A seeded choice of the impressions with a click. Its first places are the panel."""

    def __init__(self, clicked_indices: Ints, plan: Plan, catalog: Catalog) -> None:
        self.population = len(clicked_indices)
        chosen = np.random.default_rng(0).permutation(clicked_indices)[: plan.sample_size]
        self.size, self.panel = len(chosen), min(len(chosen), plan.panel_size)
        self.publish_times = catalog.publish_times.copy()  # the log's, whatever the models are told
        self.groups: Ints = np.zeros(self.size, np.int64)
        self.times: Doubles = np.zeros(self.size)
        self.slices: Mask = np.zeros((self.size, len(SLICES)), np.bool_)
        self.clicked: list[Ints] = [chosen[:0]] * self.size
        self.histories: list[Ints] = [chosen[:0]] * self.panel
        # The articles that the panel's given candidates, and its feeds, were drawn from.
        self.offered: Mask = np.zeros(len(catalog.keys), np.bool_)
        self.live: Mask = self.offered.copy()
        self._places = {index: place for place, index in enumerate(chosen.tolist())}
        self._catalog = catalog

    def admit(self, visit: Visit) -> int | None:
        """Notes the visit and returns its place, if it is of the sample."""
        if (place := self._places.get(visit.impression.index)) is not None:
            self.groups[place], self.times[place] = visit.group, visit.impression.time
            self.slices[place] = visit.slices(self.publish_times)
            self.clicked[place] = visit.impression.clicked
            if place < self.panel:
                self.histories[place] = self._catalog.rows_of(visit.profile.history_keys)
        return place


class Record:
    """One contender's results for the first `size` places of the sample, and its running sums."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.size = size
        self.tally = Tally(GROUPS)
        self.lists: dict[str, Ints] = {}  # by kind: [size, PAGE]
        self.notes: defaultdict[str, Doubles] = defaultdict(lambda: np.full(size, np.nan))

    def keep(self, kind: str, place: int, rows: Ints) -> None:
        if kind not in self.lists:
            self.lists[kind] = np.full((self.size, PAGE), PAD)
        self.lists[kind][place, : len(rows)] = rows

    def add(self, groups: Sequence[int] | Ints, slices: ArrayLike, figures: Mapping[str, ArrayLike]) -> None:
        sliced = {
            f"{key}/{name}": np.where(members, figures[key], np.nan)
            for key in _SLICED
            if key in figures
            for name, members in zip(SLICES, np.transpose(slices), strict=True)
        }
        self.tally.add(np.asarray(groups), {**figures, **sliced})
