"""Encodes articles for one bundle of the release."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from broadsheet.arrays import key_of
from broadsheet.bundle.manifest import TEXT_GRAPH, TOKENIZER, Bundle
from broadsheet.bundle.runtime import Device
from broadsheet.bundle.text import TextEncoder, article_text
from broadsheet.bundle.towers import ArticleTower, content_key
from broadsheet.catalog.records import pack_vectors, vectors_entry
from broadsheet.catalog.table import Catalog, Space
from broadsheet.streams.interface import Entry
from broadsheet.v1.catalog_pb2 import Article
from broadsheet.v1.storage_pb2 import ArticleVectors

CHUNK = 256
"""Articles encoded in one go, so that breaking news need not wait for a whole bulk import."""


class ArticleEncoder:
    def __init__(
        self, bundle: Bundle, device: Device, catalog: Catalog, space: Space, thread: Executor
    ) -> None:
        self._bundle_id = bundle.manifest.id
        self._text = TextEncoder(bundle.file(TEXT_GRAPH), bundle.file(TOKENIZER), device)
        self._tower = ArticleTower(bundle, device)
        self._catalog = catalog
        self._space = space
        self._thread = thread

    def has_encoded(self, article: Article) -> bool:
        return bool(
            self._space.content_keys[self._catalog.row_of(key_of(article.id))] == content_key(article)
        )

    async def entries(self, articles: Sequence[Article]) -> list[Entry]:
        """Known vectors are written again too, lest a concurrent correction leave its own in their place."""
        vectors = {a.id: known for a in articles if (known := self._known(a)) is not None}
        new = sorted((a for a in articles if a.id not in vectors), key=lambda a: len(article_text(a)))
        for start in range(0, len(new), CHUNK):
            chunk = new[start : start + CHUNK]
            encoded = await asyncio.get_running_loop().run_in_executor(self._thread, self._encode, chunk)
            vectors.update(zip((article.id for article in chunk), encoded, strict=True))
        return [vectors_entry(self._bundle_id, a.id, vectors[a.id]) for a in articles]

    def _known(self, article: Article) -> ArticleVectors | None:
        """Only the ranking bundle's embeddings are at hand, so any other encodes again."""
        catalog, row = self._catalog, self._catalog.row_of(key_of(article.id))
        if self._space is catalog.ranking and catalog.text_scales[row] and self.has_encoded(article):
            return pack_vectors(
                self._space.vectors[row], catalog.texts[row].astype(np.float32), content_key(article)
            )
        return None

    def _encode(self, articles: Sequence[Article]) -> list[ArticleVectors]:
        embeddings = self._text.encode([article_text(article) for article in articles])
        return list(
            map(pack_vectors, self._tower(articles, embeddings), embeddings, map(content_key, articles))
        )
