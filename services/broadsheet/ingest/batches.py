"""Divides articles among calls."""

from collections.abc import Iterable, Iterator

from broadsheet import limits
from broadsheet.v1.catalog_pb2 import Article

_ARTICLES = 500  # few enough for a small server to encode well within a call's deadline
_FRAMING = 8  # bytes: more than the tag and length that precede an article in the request


def batches(articles: Iterable[Article]) -> Iterator[list[Article]]:
    batch: list[Article] = []
    size = 0
    for article in articles:
        needed = article.ByteSize() + _FRAMING
        if len(batch) == _ARTICLES or size + needed > limits.MESSAGE_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(article)
        size += needed
    if batch:
        yield batch
