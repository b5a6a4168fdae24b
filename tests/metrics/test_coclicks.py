from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from broadsheet.metrics.coclicks import CoClicks, coclick_similarity, familiarity


def test_a_worked_example_counts_a_repeated_click_once():
    coclicks = CoClicks(["ann", "ann", "ann", "bo", "cy", "di"], [0, 1, 1, 0, 2, 2], 4)
    np.testing.assert_allclose(coclick_similarity([[0, 1], [0, 3], [0]], coclicks), [0.5**0.5, 0, np.nan])
    table = familiarity([[1], [1]], [[0, 2], []], coclicks)
    assert table.row(0) == pytest.approx((0.5**0.5 / 2, (0.5 - 1) / 2, 0.5))
    assert table.row(1) == (None, None, None)


def test_small_blocks_give_the_dense_matrixs_figures(monkeypatch):
    monkeypatch.setattr("broadsheet.metrics.coclicks._CELLS", 70)
    rng = np.random.default_rng(0)
    clicked = rng.random((30, 600)) < rng.random((30, 1)) ** 3
    articles, readers = np.nonzero(clicked)
    coclicks, cosines = CoClicks(readers, articles, 30), cosine_similarity(clicked)
    lists, histories = ([rng.choice(30, rng.integers(2, 8), False) for _ in range(25)] for _ in range(2))
    expected = [np.mean([cosines[pair] for pair in combinations(each, 2)]) for each in lists]
    np.testing.assert_allclose(coclick_similarity(lists, coclicks), expected)
    expected = [cosines[np.ix_(*pair)].mean() for pair in zip(lists, histories, strict=True)]
    np.testing.assert_allclose(familiarity(lists, histories, coclicks)["unserendipity"], expected)


def test_a_million_articles_need_no_matrix_of_them_all():
    coclicks = CoClicks([1, 1], [5, 999_999], 1_000_000)
    assert coclick_similarity([[5, 999_999]], coclicks).tolist() == [1]
    assert familiarity([[5]], [[999_999]], coclicks).row(0) == (1, 1, 1)


def test_without_clicks_nothing_is_alike():
    coclicks = CoClicks([], [], 3)
    assert coclick_similarity([[0, 1]], coclicks).tolist() == [0]
    assert familiarity([[0]], [[1]], coclicks).row(0) == (0, -1, -1)
    assert len(coclick_similarity([], coclicks)) == len(familiarity([], [], coclicks)) == 0


def test_a_click_outside_the_catalogue_is_refused():
    with pytest.raises(ValueError, match="cites article 3, but catalog_size is 3"):
        CoClicks([0], [3], 3)
