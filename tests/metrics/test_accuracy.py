import numpy as np
import pytest
from sklearn.metrics import ndcg_score, roc_auc_score

from broadsheet.metrics.accuracy import accuracy, ranks


def test_a_worked_example():
    scores, clicked = np.float32([0.1, 0.9, 0.5, 0.3]), np.array([True, False, True, False])
    [metrics] = accuracy(scores, clicked, np.array([4])).to_dicts()
    assert metrics["auc"] == 0.25
    assert metrics["mrr"] == pytest.approx((1 / 2 + 1 / 4) / 2)
    assert ranks(scores, np.array([4])).to_list() == [[4, 1, 2, 3]]


def test_random_impressions_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 30, 100)
    labels = [rng.permutation(np.arange(size) < rng.integers(1, size)) for size in sizes]
    scores = [rng.normal(size=size).astype(np.float32) for size in sizes]
    exact = accuracy(np.concatenate(scores), np.concatenate(labels), sizes)
    tied = accuracy(np.concatenate(scores).round(), np.concatenate(labels), sizes)
    pairs = list(zip(labels, scores, strict=True))
    np.testing.assert_allclose(tied["auc"], [roc_auc_score(y, s.round()) for y, s in pairs])
    np.testing.assert_allclose(exact["ndcg@5"], [ndcg_score([y], [s], k=5) for y, s in pairs])


def test_an_impression_that_cannot_be_judged_is_null():
    metrics = accuracy(np.float32([1, 2, 1, 2]), np.array([False, False, True, True]), np.array([2, 2]))
    assert metrics.select("auc", "mrr", "ndcg@10").rows() == [(None, None, None), (None, 0.75, 1.0)]
