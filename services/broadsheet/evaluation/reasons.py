"""How many of a page's articles have a reason, and how faithful its Shapley values are."""

import numpy as np

from broadsheet.arrays import Floats, Ints, largest
from broadsheet.bundle.manifest import FEED
from broadsheet.bundle.scorer import Pairs, Scorer
from broadsheet.bundle.towers import UserInputs
from broadsheet.evaluation.contenders import Served
from broadsheet.evaluation.visit import Visit
from broadsheet.explanation.attribution import Attribution, Attributor, Scored
from broadsheet.explanation.explainer import Explainer
from broadsheet.explanation.phrases import Phrasebook
from broadsheet.ranking.brief import Brief
from broadsheet.ranking.composer import Layout
from broadsheet.ranking.inputs import scored_inputs
from broadsheet.signals.traffic import Traffic
from broadsheet.v1.explanation_pb2 import BASIS_DESCRIPTION, STYLE_SIMILAR_ARTICLE, ReasonOptions

EXACT_PAGES, ESTIMATED_PAGES, ENUMERATED_PAGES = 500, 50, 5
REMOVED = 3
ENUMERATED_PLAYERS = 12

_TESTED_ARTICLES = 3


class Reasons:
    def __init__(self, served: Served, traffic: Traffic) -> None:
        self._served = served
        self._traffic = traffic
        self._attributor = Attributor(served.bundle, FEED)
        self._explainer = Explainer(self._attributor, served.model.catalog, phrasebook := Phrasebook())
        self._scorer = Scorer(served.bundle, FEED, "cpu")
        self._no_cause = phrasebook("")["remaining"]
        self.pages = EXACT_PAGES if self._attributor.tower.pools else ESTIMATED_PAGES

    def measure(self, visit: Visit, place: int, brief: Brief, rows: Ints, layout: Layout) -> dict[str, float]:
        """Figures for one default page, by their keys in metrics.json."""
        model = self._served.model
        vector, _, _, user = self._served.encode(FEED, visit)
        pairs, _ = model.score(FEED, self._traffic, visit.profile, vector, rows, brief.now)
        inputs = scored_inputs(model.catalog, self._traffic, brief, rows, pairs, layout)
        inputs.profile_keys, inputs.long_term = user.topics.tobytes(), user.long_term.tobytes()
        page = self._explainer.scored(inputs, user.history, pairs.articles[layout.candidates])
        values = self._attributor(page)
        default, similar = (
            self._explainer(inputs, page, values, options, brief.now).explanations
            for options in (ReasonOptions(), ReasonOptions(style=STYLE_SIMILAR_ARTICLE))
        )
        figures = {
            "described": np.mean(
                [each.basis == BASIS_DESCRIPTION and each.text != self._no_cause for each in default]
            ),
            "justified": np.mean([each.basis != BASIS_DESCRIPTION for each in default]),
            "personal": np.mean([each.personal for each in default]),
            "similar": np.mean([each.style == STYLE_SIMILAR_ARTICLE for each in similar]),
        }
        if len(user.history) >= 3 * REMOVED:
            figures |= self._drops(page, values, visit.rng("removal"))
        if values.estimated and place < ENUMERATED_PAGES and user.players >= ENUMERATED_PLAYERS:
            figures["estimate_error"] = self._error(page)
        return {f"reasons/{name}": float(value) for name, value in figures.items()}

    def _drops(self, page: Scored, values: Attribution, rng: np.random.Generator) -> dict[str, np.floating]:
        """How far the first articles' scores fall when the reader is encoded again without some clicks."""
        history, tower = page.user.history, self._attributor.tower
        choices: dict[str, np.ndarray] = {
            "credited": values.clicks,
            "random": rng.random(values.clicks.shape),
        }
        if tower.pools:
            choices["attended"] = np.broadcast_to(tower.attention(history).weights[1:], values.clicks.shape)

        def score(at: int, clicks: Floats) -> float:
            rest = (each[at : at + 1] for each in (page.articles, page.topic_weights, page.signals))
            return float(
                self._scorer.score([Pairs(tower(page.user._replace(history=clicks))[None], *rest)])[0][0]
            )

        whole = [score(at, history) for at in range(min(_TESTED_ARTICLES, len(page.articles)))]
        return {
            f"drop_{name}": np.mean(
                [
                    full - score(at, np.delete(history, largest(by[at], REMOVED), 0))
                    for at, full in enumerate(whole)
                ]
            )
            for name, by in choices.items()
        }

    def _error(self, page: Scored) -> np.floating:
        """Relative to enumeration, for a history cut until that can be done."""
        user: UserInputs = page.user
        page = page._replace(user=user._replace(history=user.history[user.players - ENUMERATED_PLAYERS :]))
        estimated, exact = (
            np.hstack((each.clicks, each.topics))
            for each in (self._attributor(page), self._attributor.by_coalitions(page, 2**ENUMERATED_PLAYERS))
        )
        error: np.floating = np.linalg.norm(estimated - exact) / np.linalg.norm(exact)
        return error
