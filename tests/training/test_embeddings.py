import numpy as np

from broadsheet import embeddings
from broadsheet.bundle.manifest import TEXT_GRAPH, TOKENIZER
from tests.harness import articles


def test_each_text_is_encoded_once_across_runs(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    encoded, encode = [], embeddings.TextEncoder.encode
    monkeypatch.setattr(
        embeddings.TextEncoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts)
    )
    first = embeddings.embed(articles()[:5], bundle / TEXT_GRAPH, bundle / TOKENIZER, "cpu")
    second = embeddings.embed(articles()[:8], bundle / TEXT_GRAPH, bundle / TOKENIZER, "cpu")
    assert sorted(encoded) == sorted(article.title for article in articles()[:8])
    np.testing.assert_array_equal(second[:5], first)
