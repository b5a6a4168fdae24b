"""The bundles and baselines under evaluation, behind one way of scoring."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from broadsheet.arrays import Doubles, Floats, Ints, largest
from broadsheet.bundle.manifest import Bundle
from broadsheet.bundle.readers import Encoded
from broadsheet.errors import BroadsheetError
from broadsheet.evaluation.baselines import VisitScorer
from broadsheet.evaluation.model import ServedModel
from broadsheet.evaluation.record import Record
from broadsheet.evaluation.visit import Visit
from broadsheet.signals.traffic import Traffic


class Served:
    def __init__(self, record: Record, bundle: Bundle, model: ServedModel, traffic: Traffic) -> None:
        self.record = record
        self.bundle = bundle
        self.model = model
        self._traffic = traffic
        self._visit: Visit | None = None
        self._encoded: dict[int, Encoded] = {}

    def encode(self, head: int, visit: Visit) -> Encoded:
        if visit is not self._visit:
            self._visit, self._encoded = visit, {}
        head = self.bundle.manifest.head(head)
        if head not in self._encoded:
            self._encoded[head] = self.model.encode(head, visit.impression.user, visit.profile)
        return self._encoded[head]

    def score(self, head: int, visit: Visit, rows: Ints) -> Floats:
        """For distinct rows."""
        user = self.encode(head, visit).vector
        return self.model.score(head, self._traffic, visit.profile, user, rows, visit.impression.time)[1]


class Baseline:
    """Ties are broken at random: they are common, and the candidates' order may give the click away."""

    def __init__(self, record: Record, scorer: VisitScorer) -> None:
        self.record = record
        self._scorer = scorer

    def score(self, head: int, visit: Visit, rows: Ints) -> Floats:
        """For distinct rows. Only the order is the scorer's."""
        scores = np.empty(len(rows), np.float32)
        scores[self._best(visit, rows, len(rows))] = np.arange(len(rows), 0, -1)
        return scores

    def pick(self, visit: Visit, rows: Ints, count: int) -> Ints:
        return rows[self._best(visit, rows, count)] if len(rows) else rows

    def _best(self, visit: Visit, rows: Ints, count: int) -> Ints:
        scores: Doubles = np.asarray(self._scorer(visit, rows), np.float64)
        if scores.shape != rows.shape or np.isnan(scores).any():
            raise BroadsheetError(f"baseline {self.record.name} must give one score, not NaN, for each row")
        shuffled = visit.rng("ties").permutation(len(rows))
        return shuffled[largest(scores[shuffled], count)]


Contender = Served | Baseline


def score_listed(contender: Contender, head: int, visit: Visit, listed: Ints) -> Floats:
    """A log may list an article twice in one impression."""
    rows, places = np.unique(listed, return_inverse=True)
    return contender.score(head, visit, rows)[places]


def name_bundles(bundles: Sequence[Bundle], taken: Collection[str]) -> list[str]:
    """A bundle goes by its model, or by its folder where several are of one model."""
    models = Counter(bundle.manifest.model for bundle in bundles)
    names: list[str] = []
    for bundle in bundles:
        model = bundle.manifest.model
        name = stem = model if models[model] == 1 else bundle.folder.resolve().name
        number = 1
        while name in names or name in taken:
            name = f"{stem} ({(number := number + 1)})"
        names.append(name)
    return names
