"""The replay protocol: a score may use only impressions, and their clicks, at least 60 seconds older."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import polars as pl

from broadsheet.arrays import Floats, Ints, Mask, largest
from broadsheet.bundle.manifest import FEED, HEADS, SLATE, TEXT_GRAPH, TOKENIZER, Bundle
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.scorer import Scorer
from broadsheet.bundle.towers import ArticleTower, UserTower, content_key
from broadsheet.catalog.shelves import Sieve
from broadsheet.catalog.table import Catalog
from broadsheet.datasets.log import ClickLog
from broadsheet.embeddings import embed
from broadsheet.progress import track
from broadsheet.readers.profile import Profile, build_profile
from broadsheet.replay import LIVE_WINDOW, LoggedImpression, Replay
from broadsheet.retrieval.retriever import Query, Retriever
from broadsheet.signals.traffic import HALF_LIFE_NAMES

PAGE = 10
TRENDING_LISTS = tuple(f"{kind}_{half_life}" for kind in ("views", "clicks") for half_life in HALF_LIFE_NAMES)


@dataclass(frozen=True)
class Outcome:
    """The test impressions in file order. `scores` and `clicked` run through all of them."""

    scores: Floats
    clicked: Mask
    sizes: Ints
    hits: pl.DataFrame  # a row per impression with a click; a column for "feed" and for each trending list


def evaluate(bundle: Bundle, log: ClickLog, device: Device = "cpu") -> Outcome:
    """Scores the log's last split. The splits before it only build up the state."""
    run = _Run(bundle, log, device)
    *earlier, test = log.splits
    for split in earlier:
        deque(track(run.replay.run(split), f"Replaying {split.name}", len(split.impressions)), maxlen=0)
    sizes = test.impressions["shown"].list.len().to_numpy().astype(np.int64)
    ends = sizes.cumsum()
    scores, clicked, hits = np.empty(ends[-1], np.float32), np.empty(ends[-1], np.bool_), []
    for impression in track(run.replay.run(test), f"Scoring {test.name}", len(sizes)):
        profile = build_profile(run.catalog, run.replay.readers[impression.user])
        span = slice(ends[impression.index] - len(impression.shown), ends[impression.index])
        scores[span] = run.slate_scores(profile, impression)
        clicked[span] = (impression.shown[:, None] == impression.clicked).any(1)
        if len(impression.clicked):
            wanted = set(impression.clicked.tolist())
            hits.append(
                [not wanted.isdisjoint(page.tolist()) for page in run.pages(profile, impression.time)]
            )
    columns = dict.fromkeys(("feed", *TRENDING_LISTS), pl.Boolean)
    return Outcome(scores, clicked, sizes, pl.DataFrame(hits, schema=columns, orient="row"))


class _Run:
    def __init__(self, bundle: Bundle, log: ClickLog, device: Device) -> None:
        # One impression at a time is too small a batch for a GPU, so only the text is encoded there.
        self._towers = [UserTower(bundle, head) for head in range(len(HEADS))]
        self._scorers = [Scorer(bundle, head, "cpu") for head in range(len(HEADS))]
        articles = list(log.article_messages())
        text = embed(articles, bundle.file(TEXT_GRAPH), bundle.file(TOKENIZER), device)
        self.catalog = Catalog((len(HEADS), bundle.manifest.dimensions))
        for article, vectors in zip(articles, ArticleTower(bundle, "cpu")(articles, text), strict=True):
            self.catalog.put_article(article)
            self.catalog.put_vectors(article.id, vectors, content_key(article))
        self.replay = Replay(log, self.catalog)
        self._retriever = Retriever(self.catalog, self.replay.traffic, "cpu")

    def slate_scores(self, profile: Profile, impression: LoggedImpression) -> Floats:
        rows, places = np.unique(impression.shown, return_inverse=True)
        return self._score(SLATE, profile, self._user(SLATE, profile), rows, impression.time)[places]

    def pages(self, profile: Profile, now: float) -> list[Ints]:
        """The top rows of the feed, then of each trending list, among the live articles not yet read."""
        catalog, sieve = self.catalog, Sieve(self.catalog, now, profile.read_keys)
        catalog.expire_times = self.replay.last_shown + LIVE_WINDOW
        if rebuild := self._retriever.rebuilder(now):
            self._retriever.install(rebuild())
        user = self._user(FEED, profile)
        [rows] = self._retriever.retrieve([Query(user, sieve, minimum=PAGE)])
        feed = rows[largest(self._score(FEED, profile, user, rows, now), PAGE)]
        return [
            feed,
            *(self._trending(sieve, *divmod(i, len(HALF_LIFE_NAMES))) for i in range(len(TRENDING_LISTS))),
        ]

    def _trending(self, sieve: Sieve, kind: int, half_life: int) -> Ints:
        return sieve.fill(
            lambda count: self.catalog.rows_of(self.replay.traffic.top(kind, half_life, count)), PAGE
        )

    def _user(self, head: int, profile: Profile) -> Floats:
        return self._towers[head](self.catalog.vectors[self.catalog.rows_of(profile.history_keys), head])

    def _score(self, head: int, profile: Profile, user: Floats, rows: Ints, now: float) -> Floats:
        scorer = self._scorers[head]
        return scorer.score([scorer.pairs(self.catalog, self.replay.traffic, profile, user, rows, now)])[0]
