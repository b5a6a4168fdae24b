"""The exported article and user towers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from broadsheet.arrays import Floats, Ints, key_of
from broadsheet.bundle.manifest import ARTICLE_GRAPH, Bundle, user_graph
from broadsheet.bundle.runtime import Device, open_session
from broadsheet.bundle.text import article_text
from broadsheet.catalog.topics import canonical_topic
from broadsheet.readers.profile import HISTORY_LENGTH
from broadsheet.v1.catalog_pb2 import Article


def content_key(article: Article) -> int:
    """Changes whenever the article's vectors would."""
    return key_of("\0".join((article_text(article), article.category, article.subcategory)))


def topic_indices(topics: Sequence[str], articles: Sequence[Article]) -> Ints:
    """[articles, 2]: the embedding rows of category and subcategory; 0 for one that training never saw."""
    rows = {topic: row for row, topic in enumerate(topics, 1)}
    pairs = [[rows.get(canonical_topic(name), 0) for name in (a.category, a.subcategory)] for a in articles]
    return np.array(pairs, np.int64).reshape(-1, 2)


class ArticleTower:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._session = open_session(bundle.file(ARTICLE_GRAPH), device)
        self._topics = bundle.manifest.topics

    def __call__(self, articles: Sequence[Article], embeddings: Floats) -> Floats:
        """[articles, heads, dimensions], from their sentence embeddings and topics."""
        inputs = {"text": embeddings, "topics": topic_indices(self._topics, articles)}
        vectors: Floats = self._session.run(None, inputs)[0]
        return vectors


class Attention(NamedTuple):
    """What the user vector is the weighted mean of: the prior, then each click, oldest first."""

    weights: Floats  # [1 + clicks]
    values: Floats  # [1 + clicks, dimensions]


class UserTower:
    """Always on the CPU, where one history takes less time than a GPU call's overhead."""

    def __init__(self, bundle: Bundle, head: int) -> None:
        self._session = open_session(bundle.file(user_graph(head)), "cpu")

    def __call__(self, history: Floats) -> Floats:
        """The user vector [dimensions] for the clicked articles' vectors [clicks, dimensions]."""
        vector: Floats = self._session.run(["vector"], self._padded(history))[0][0]
        return vector

    def attention(self, history: Floats) -> Attention:
        weights, values = self._session.run(["weights", "values"], self._padded(history))
        present = np.arange(HISTORY_LENGTH - len(history), HISTORY_LENGTH + 1)
        present[0] = 0
        return Attention(weights[0, present], values[0, present])

    @staticmethod
    def _padded(history: Floats) -> dict[str, Floats]:
        padded = np.zeros((1, HISTORY_LENGTH, history.shape[1]), np.float32)
        mask = np.zeros((1, HISTORY_LENGTH), np.float32)
        first = HISTORY_LENGTH - len(history)
        padded[0, first:], mask[0, first:] = history, 1
        return {"history": padded, "mask": mask}
