import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, ndcg_score, precision_score, recall_score, roc_auc_score

from broadsheet.metrics.accuracy import accuracy, list_accuracy, ranks, top_k

IMPRESSIONS = st.lists(st.lists(st.tuples(st.integers(-2, 2), st.booleans()), max_size=8), max_size=6)


def flat(impressions):
    pairs = [pair for impression in impressions for pair in impression]
    return [score for score, _ in pairs], [click for _, click in pairs], list(map(len, impressions))


def test_a_worked_example():
    scores, clicked = [0.1, 0.9, 0.5, 0.3], [1, 0, 1, 0]
    gain = (1 / np.log2(3) + 1 / np.log2(5)) / (1 + 1 / np.log2(3))
    assert accuracy(scores, clicked, [4]).row(0) == pytest.approx((0.25, (1 / 2 + 1 / 4) / 2, gain, gain))
    table = top_k(scores, clicked, [4], [1, 3]).select("first_hit_mrr", "hr@1", "^.*@3$").drop("ndcg@3")
    assert table.row(0) == pytest.approx((1 / 2, 0, 1, 1 / 3, 1 / 2, 2 / 5))
    assert ranks(scores, [4]).tolist() == [4, 1, 2, 3]


def test_random_impressions_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr("broadsheet.metrics.accuracy._BATCH", 7)
    rng = np.random.default_rng(0)
    sizes = rng.integers(5, 30, 40)
    labels = [rng.permutation(np.arange(size) < rng.integers(1, size)) for size in sizes]
    scores = [rng.normal(size=size).astype(np.float32) for size in sizes]
    joined, clicked, pairs = (
        np.concatenate(scores),
        np.concatenate(labels),
        [*zip(labels, scores, strict=True)],
    )
    tied = accuracy(joined.round(), clicked, sizes)
    np.testing.assert_allclose(tied["auc"], [roc_auc_score(y, s.round()) for y, s in pairs])
    exact = accuracy(joined, clicked, sizes)
    np.testing.assert_allclose(exact["ndcg@5"], [ndcg_score([y], [s], k=5) for y, s in pairs])
    cut = top_k(joined, clicked, sizes)
    for name, oracle in (("precision", precision_score), ("recall", recall_score), ("f1", f1_score)):
        np.testing.assert_allclose(cut[f"{name}@5"], [oracle(y, s >= np.sort(s)[-5]) for y, s in pairs])


@given(IMPRESSIONS)
def test_auc_counts_a_tie_half_and_mrr_keeps_ties_in_order(impressions):
    for impression, (auc, mrr) in zip(impressions, accuracy(*flat(impressions), []).rows(), strict=True):
        wins = [(np.sign(a - b) + 1) / 2 for a, x in impression for b, y in impression if x and not y]
        ordered = sorted(impression, key=lambda pair: -pair[0])
        reciprocals = [1 / rank for rank, (_, click) in enumerate(ordered, 1) if click]
        assert auc == (pytest.approx(np.mean(wins)) if wins else None)
        assert mrr == (pytest.approx(np.mean(reciprocals)) if reciprocals else None)


@given(IMPRESSIONS)
def test_a_list_of_all_the_candidates_is_judged_as_their_scores_are(impressions):
    lists = [sorted(range(len(each)), key=lambda i, each=each: -each[i][0]) for each in impressions]
    clicked = [[i for i, (_, click) in enumerate(each) if click] for each in impressions]
    assert list_accuracy(lists, clicked, [1, 3]).equals(top_k(*flat(impressions), [1, 3]))


def test_a_click_that_a_list_misses_counts_against_it():
    table = list_accuracy([[4, 7], []], [[7, 9], [1]], [2]).select("hr@2", "recall@2", "first_hit_mrr")
    assert table.rows() == [(1, 0.5, 0.5), (0, 0, 0)]


def test_an_impression_that_cannot_be_judged_is_null():
    metrics = accuracy([1, 2, 1, 2], [False, False, True, True], [2, 2])
    assert metrics.select("auc", "mrr", "ndcg@10").rows() == [(None, None, None), (None, 0.75, 1.0)]


def test_infinite_and_nearly_equal_scores_are_ordered():
    assert accuracy([-np.inf, 1, 1 + 1e-12, np.inf], [0, 0, 1, 1], [4])["auc"].to_list() == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], [0, 1], [2]), "scores holds NaN, first at index 1"),
        (([1, 2], [0, 1], [3]), "sizes add up to 3, but there are 2 scores"),
        (([1, 2], [0, 1], [3, -1]), "sizes must be whole numbers of 0 or more"),
        (([1, 2], [1], [2]), "scores has 2 and clicked has 1"),
        (([1, 2], [0, 2], [2]), "only 0 and 1"),
        (([[1, 2], [3]], [0, 1, 1], [2, 1]), "rows differ in length"),
        (([1, 2], [0, 1], [2], [0]), "cutoffs must be whole numbers of 1 or more"),
    ],
)
def test_bad_input_is_refused_with_its_reason(arguments, message):
    with pytest.raises(ValueError, match=message):
        accuracy(*arguments)
