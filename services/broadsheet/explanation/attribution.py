"""Splits each score of a page into a base value and the Shapley values of its causes."""

from dataclasses import dataclass

import numpy as np

from broadsheet.arrays import Floats
from broadsheet.bundle.manifest import Bundle
from broadsheet.bundle.scorer import Pairs, Scorer
from broadsheet.bundle.towers import UserTower
from broadsheet.explanation.shapley import coalitions, pooling_matrix
from broadsheet.signals.live import GROUPS


@dataclass(frozen=True, slots=True)
class Attribution:
    """For each article, these sum to its score."""

    base: Floats  # [articles]
    clicks: Floats  # [articles, clicks]
    topics: Floats  # [articles, 2]: category and subcategory
    groups: Floats  # [articles, groups of live signals]


class Attributor:
    """The score is a sum and Shapley values add over a sum, so each of its terms is done alone."""

    def __init__(self, bundle: Bundle, head: int) -> None:
        self.reference = np.array(bundle.manifest.reference_signals[head], np.float32)
        self._tower = UserTower(bundle, head)
        self._scorer = Scorer(bundle, head, "cpu")
        members, self._shapley = coalitions(len(GROUPS))
        self._present = members.repeat([len(names) for names in GROUPS.values()], axis=1)

    def __call__(
        self, history: Floats, articles: Floats, topic_weights: Floats, signals: Floats
    ) -> Attribution:
        weights, values = self._tower.attention(history)
        affinity = articles @ values.T
        clicks = (affinity[:, 1:] - affinity[:, :1]) @ pooling_matrix(weights).T

        # A group that is absent from a coalition takes the bundle's reference signals.
        count = len(self._present)
        variants = np.where(self._present, signals[:, None], self.reference).reshape(-1, signals.shape[1])
        unused = np.zeros((len(variants), articles.shape[1]), np.float32)
        topic_terms, live = self._scorer.terms(
            Pairs(unused, unused, topic_weights.repeat(count, 0), variants)
        )
        live = live.reshape(-1, count)
        groups = (live - live[:, :1]) @ self._shapley.T
        return Attribution(affinity[:, 0] + live[:, 0], clicks, topic_terms[::count], groups)
