"""What Broadsheet, and its rivals, would have put on a reader's first page."""

from dataclasses import replace

import numpy as np

from broadsheet.arrays import Ints, distinct, largest
from broadsheet.bundle.manifest import FEED
from broadsheet.catalog.sieve import Sieve, fill
from broadsheet.evaluation.model import ServedModel
from broadsheet.metrics.diversity import intra_list_similarity
from broadsheet.ranking.brief import Brief
from broadsheet.ranking.composer import Composer
from broadsheet.readers.profile import Profile
from broadsheet.replay import LIVE_WINDOW, LoggedImpression, Replay
from broadsheet.retrieval.retriever import Query, Retriever
from broadsheet.settings import PageSettings
from broadsheet.signals.traffic import HALF_LIFE_NAMES

PAGE = 10
NEIGHBOURS = 20
TRENDING_LISTS = tuple(f"{kind}_{half_life}" for kind in ("views", "clicks") for half_life in HALF_LIFE_NAMES)
DIVERSITIES = (0.0, 0.25, PageSettings().diversity, 0.75, 1.0)


class Feeds:
    """Picks from the articles that are live in the replay and that the reader has not read."""

    def __init__(self, model: ServedModel, replay: Replay) -> None:
        self._model = model
        self._catalog = model.catalog
        self._replay = replay
        self._retriever = Retriever(model.catalog, replay.traffic, "cpu")
        self._composer = Composer(model.catalog, replay.traffic, PageSettings())

    def measure(self, profile: Profile, impression: LoggedImpression) -> dict[str, float]:
        """A row of figures for one impression with a click, each under its key in metrics.json."""
        catalog, now, wanted = self._catalog, impression.time, set(impression.clicked.tolist())
        catalog.expire_times = self._replay.last_shown + LIVE_WINDOW
        catalog.version += 1
        if rebuild := self._retriever.rebuilder(now):
            self._retriever.install(rebuild())
        sieve, shelves = Sieve(catalog, now, profile.read_keys), self._retriever.shelves
        user, query, interests = self._model.encode(FEED, impression.user, profile)
        [sources] = self._retriever.sources([Query(query, sieve, interests=interests)])
        retrieved = shelves.join(sieve, sources.values(), PAGE)
        brief = Brief(profile, now, PAGE, 0, unexplored=shelves.unexplored(sieve), seed=impression.index)
        rows = distinct(np.concatenate((retrieved, brief.unexplored)))
        pairs, scores = self._model.score(FEED, self._replay.traffic, profile, user, rows, now)

        # The nearest stand first among the rows.
        lists = {"feed": rows[largest(scores[: len(retrieved)], PAGE)]}
        lists["neighbours"] = rows[largest(scores[: min(NEIGHBOURS, len(sources["nearest"]))], PAGE)]
        for diversity in DIVERSITIES:
            layout = self._composer(replace(brief, diversity=diversity), rows, scores, pairs.topic_weights)
            lists[f"page/{diversity:g}"] = rows[[place.candidate for place in layout.places]]

        def hit(rows: Ints) -> float:
            return float(not wanted.isdisjoint(rows.tolist()))

        figures = {}
        for name, page in lists.items():
            kind, slash, setting = name.partition("/")
            figures[f"{kind}_hr@10{slash}{setting}"] = hit(page)
            figures[f"{kind}_ils{slash}{setting}"] = intra_list_similarity(catalog.embeddings(page))
        for number, name in enumerate(TRENDING_LISTS):
            figures[f"trending_hr@10/{name}"] = hit(
                self._trending(sieve, *divmod(number, len(HALF_LIFE_NAMES)))
            )
        # Logs have no follows, so the reader's most read topic stands in, and stays out of the feed.
        sources["followed"] = shelves.sources(sieve, profile.topic_keys[largest(profile.topic_weights, 1)])[
            "followed"
        ]
        for name, offered in (sources | {"all": retrieved}).items():
            figures[f"recall/{name}"] = len(wanted.intersection(offered.tolist())) / len(wanted)
            figures[f"candidates/{name}"] = len(set(offered.tolist()))
        return figures

    def _trending(self, sieve: Sieve, kind: int, half_life: int) -> Ints:
        traffic = self._replay.traffic
        return fill(
            sieve.__call__, lambda count: self._catalog.rows_of(traffic.top(kind, half_life, count)), PAGE
        )
