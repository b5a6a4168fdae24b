"""The catalogue: one row per article."""

from itertools import repeat

import numpy as np
from google.protobuf.timestamp_pb2 import Timestamp

from broadsheet.arrays import Doubles, Floats, Ints, Mask, doubled, key_of
from broadsheet.catalog.topics import NO_TOPIC, topic_key
from broadsheet.v1.catalog_pb2 import Article

UNKNOWN = 0
"""The row that every unknown key maps to. It is never eligible."""


def seconds(time: Timestamp) -> float:
    return time.seconds + time.nanos * 1e-9


class Catalog:
    """Articles with their vectors and withdrawals, which may arrive in any order.

    The columns have spare rows at the end, which are not eligible. Row numbers differ between
    processes; keys do not.
    """

    def __init__(self, vector_shape: tuple[int, int]) -> None:
        self.version = 0
        self.articles = [Article()]
        self.topic_names: dict[int, str] = {}
        self.other_vectors: set[bytes] = set()  # the stream's keys for other bundles' vectors
        self.other_vectors_time = 0.0  # when the latest of them was written
        self.keys: Ints = np.zeros(1, np.int64)
        self.topics: Ints = np.zeros((1, 2), np.int64)  # category, subcategory
        self.publish_times: Doubles = np.full(1, np.inf)
        self.expire_times: Doubles = np.full(1, np.inf)
        self.vectors: Floats = np.zeros((1, *vector_shape), np.float32)  # [row, head, dimension]
        self.content_keys: Ints = np.zeros(1, np.int64)  # what each vector encodes; 0 without a vector
        self.withdrawn: Mask = np.zeros(1, np.bool_)
        self._opening_times: Doubles = np.full(1, np.inf)  # the publish time, once it can be served at all
        self._rows: dict[int, int] = {}

    def row_of(self, key: int) -> int:
        return self._rows.get(key, UNKNOWN)

    def rows_of(self, keys: Ints) -> Ints:
        return np.fromiter(map(self._rows.get, keys.tolist(), repeat(UNKNOWN)), np.int64, len(keys))

    def eligible(self, rows: Ints | slice, now: float) -> Mask:
        """Whether each row is encoded, published, not expired and not withdrawn."""
        return (self._opening_times[rows] <= now) & (now < self.expire_times[rows])

    def put_article(self, article: Article) -> None:
        row = self._claim_row(article.id)
        self.articles[row] = article
        category, subcategory = topic_key(article.category), topic_key(article.subcategory)
        self.topics[row] = category, (NO_TOPIC if subcategory == category else subcategory)
        self.topic_names[subcategory] = article.subcategory.strip()
        self.topic_names[category] = article.category.strip()
        self.publish_times[row] = seconds(article.publish_time)
        self.expire_times[row] = seconds(article.expire_time) if article.HasField("expire_time") else np.inf
        self._changed(row)

    def put_vectors(self, article_id: str, vectors: Floats, content_key: int) -> None:
        row = self._claim_row(article_id)
        self.vectors[row] = vectors.reshape(self.vectors.shape[1:])
        self.content_keys[row] = content_key
        self._changed(row)

    def remove(self, article_id: str) -> None:
        """The row stays, empty, so that no row number ever changes its meaning."""
        if row := self.row_of(key_of(article_id)):
            self.articles[row] = self.articles[UNKNOWN]
            self.publish_times[row] = self.expire_times[row] = np.inf
            self.content_keys[row] = 0
            self._changed(row)

    def set_withdrawn(self, article_id: str, withdrawn: bool) -> None:
        row = self._claim_row(article_id)
        self.withdrawn[row] = withdrawn
        self._changed(row)

    def _changed(self, row: int) -> None:
        servable = self.content_keys[row] and not self.withdrawn[row]
        self._opening_times[row] = self.publish_times[row] if servable else np.inf
        self.version += 1

    def _claim_row(self, article_id: str) -> int:
        key = key_of(article_id)
        row = self._rows.setdefault(key, len(self.articles))
        if row == len(self.articles):
            if row == len(self.keys):
                self._grow()
            self.articles.append(self.articles[UNKNOWN])
            self.keys[row] = key
        return row

    def _grow(self) -> None:
        self.keys = doubled(self.keys)
        self.topics = doubled(self.topics)
        self.publish_times = doubled(self.publish_times, np.inf)
        self.expire_times = doubled(self.expire_times, np.inf)
        self.vectors = doubled(self.vectors)
        self.content_keys = doubled(self.content_keys)
        self.withdrawn = doubled(self.withdrawn)
        self._opening_times = doubled(self._opening_times, np.inf)
