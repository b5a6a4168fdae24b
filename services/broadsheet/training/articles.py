"""A log's articles as training needs them."""

from collections.abc import Sequence

import numpy as np

from broadsheet.catalog.table import Catalog
from broadsheet.catalog.topics import canonical_topic
from broadsheet.v1.catalog_pb2 import Article


def topic_names(articles: Sequence[Article]) -> list[str]:
    return sorted({canonical_topic(name) for a in articles for name in (a.category, a.subcategory)} - {""})


def catalog_without_vectors(articles: Sequence[Article]) -> Catalog:
    catalog = Catalog((0, 0))
    for article in articles:
        catalog.put_article(article)
        catalog.put_vectors(article.id, np.empty(0, np.float32), content_key=1)
    return catalog


def by_row(values: np.ndarray) -> np.ndarray:
    """From a row per article to a row per catalogue row, where row 0 holds no article."""
    return np.concatenate((np.zeros_like(values[:1]), values))
