import numpy as np
import pytest

from broadsheet.arrays import keys_of
from broadsheet.bundle.manifest import FEED, SLATE, Bundle
from broadsheet.bundle.scorer import Scorer
from broadsheet.catalog.table import Catalog
from broadsheet.readers.profile import build_profile
from broadsheet.readers.reader import Reader
from broadsheet.signals.live import SIGNALS, live_signals
from broadsheet.signals.traffic import LAG, Traffic, steady_traffic
from tests.harness import NOW, articles


@pytest.fixture
def catalog():
    catalog, rng = Catalog((2, 64)), np.random.default_rng(0)
    for article in articles():
        catalog.put_article(article)
        catalog.put_vectors(article.id, rng.normal(0, 0.1, (2, 64)), content_key=1)
    return catalog


@pytest.mark.parametrize("head", [FEED, SLATE])
def test_a_thousand_times_the_traffic_keeps_the_order(bundle, catalog, head):
    rng, keys = np.random.default_rng(1), keys_of(article.id for article in articles())
    events = (
        rng.choice(keys, 1_500),
        rng.choice([0, 8, 12, 12, 20], 1_500),
        NOW - LAG - rng.exponential(9e3, 1_500),
    )
    scorer, scores = Scorer(Bundle(bundle), head, "cpu"), []
    for copies in (1, 1_000):
        traffic = Traffic()
        traffic.count(*(column.repeat(copies) for column in events))
        profile, user = build_profile(catalog, Reader()), np.ones(64, np.float32)
        scores += scorer.score([scorer.pairs(catalog, traffic, profile, user, catalog.rows_of(keys), NOW)])
    assert scores[0].argsort().tolist() == scores[1].argsort().tolist()
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_a_readers_own_views_count_after_the_lag_and_own_clicks_at_once(catalog):
    keys, reader = keys_of(["film-0", "film-1", "film-2"]), Reader()
    reader.view(keys[:1], NOW - 600)
    reader.view(keys[:1], NOW - LAG)
    reader.view(keys[1:2], NOW - LAG + 1)
    reader.click("film-2", keys[2], NOW)
    profile = build_profile(catalog, reader)
    signals = live_signals(catalog, Traffic(), steady_traffic(1, 1, 1), profile, catalog.rows_of(keys), NOW)
    named = dict(zip(SIGNALS, signals.T, strict=True))
    np.testing.assert_allclose(np.expm1(named["seen_count"]), [2, 0, 0], atol=1e-6)
    assert named["seen_recency"].tolist() == [1, 0, 0]
    assert named["already_read"].tolist() == [0, 0, 1]
