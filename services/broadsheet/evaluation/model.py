"""A bundle with a log's articles, run by the serving code."""

from typing import NamedTuple

from broadsheet.arrays import Floats, Ints
from broadsheet.bundle.manifest import FEED, HEADS, TEXT_GRAPH, TOKENIZER, Bundle
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.scorer import Pairs, Scorer
from broadsheet.bundle.towers import ArticleTower, UserTower, content_key
from broadsheet.catalog.records import pack_vectors, unpack_vectors
from broadsheet.catalog.table import Catalog
from broadsheet.datasets.log import ClickLog
from broadsheet.embeddings import embed
from broadsheet.readers.interests import interest_vectors
from broadsheet.readers.profile import Profile
from broadsheet.signals.traffic import Traffic


class Encoded(NamedTuple):
    vector: Floats  # for the scorer
    query: Floats  # for retrieval; empty if the model only ranks
    interests: Floats


class ServedModel:
    def __init__(
        self, bundle: Bundle, log: ClickLog, device: Device, retrieval_bundle: Bundle | None = None
    ) -> None:
        # One impression at a time is too small a batch for a GPU, so only the text is encoded there.
        self._towers = [UserTower(bundle, head) for head in range(len(HEADS))]
        self._scorers = [Scorer(bundle, head, "cpu") for head in range(len(HEADS))]
        articles = list(log.article_messages())
        text = embed(articles, bundle.file(TEXT_GRAPH), bundle.file(TOKENIZER), device)
        self.catalog = Catalog((len(HEADS), bundle.manifest.dimensions))
        encoded = map(
            pack_vectors, ArticleTower(bundle, "cpu")(articles, text), text, map(content_key, articles)
        )
        for article, vectors in zip(articles, encoded, strict=True):
            self.catalog.put_article(article)
            unpack_vectors(self.catalog, article.id, vectors)

    def encode(self, head: int, user_id: str, profile: Profile) -> Encoded:
        history = self.catalog.vectors.take(self.catalog.rows_of(profile.history_keys), 0)[:, head]
        vector = self._towers[head](history)
        return Encoded(vector, vector, interest_vectors(history) if head == FEED else history[:0])

    def vectors(self, rows: Ints) -> Floats:
        """The articles as the ranking model sees them, not of unit length."""
        return self.catalog.vectors.take(rows, 0)[:, FEED]

    def score(
        self, head: int, traffic: Traffic, profile: Profile, user: Floats, rows: Ints, now: float
    ) -> tuple[Pairs, Floats]:
        pairs = self._scorers[head].pairs(self.catalog, traffic, profile, user, rows, now)
        return pairs, self._scorers[head].score([pairs])[0]
