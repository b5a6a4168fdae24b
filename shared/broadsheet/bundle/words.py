"""Articles as numbered words, for the models that read them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from broadsheet.v1.catalog_pb2 import Article

WORDS_READ = {"title": 30, "summary": 100}

_CHARACTERS_PER_WORD = 40  # the tokenizer need not see more than can fill those


def word_ids(tokenizer: Tokenizer, articles: Sequence[Article], field: str) -> NDArray[np.int32]:
    """[articles, words], padded at the end with 0."""
    length = WORDS_READ[field]
    ids = np.zeros((len(articles), length), np.int32)
    texts = [getattr(article, field)[: _CHARACTERS_PER_WORD * length] for article in articles]
    for row, encoding in zip(ids, tokenizer.encode_batch_fast(texts), strict=True):
        words = encoding.ids[:length]
        row[: len(words)] = words
    return ids
