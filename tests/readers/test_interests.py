import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from broadsheet.readers.interests import INTERESTS, interest_vectors


@given(sizes=st.lists(st.integers(1, 15), min_size=2, max_size=INTERESTS), seed=st.integers(0, 99))
def test_each_planted_interest_has_a_query_near_it_however_minor(sizes, seed):
    rng = np.random.default_rng(seed)
    centres = np.eye(32, dtype=np.float32)[: len(sizes)]
    clicks = centres.repeat(sizes, 0) + rng.normal(0, 0.03, (sum(sizes), 32)).astype(np.float32)
    clicks /= np.linalg.norm(clicks, axis=1, keepdims=True)
    queries = np.vstack((clicks.mean(0), interest_vectors(clicks)))
    assert ((queries / np.linalg.norm(queries, axis=1, keepdims=True)) @ centres.T).max(0).min() > 0.7


def test_no_clicks_or_one_taste_need_no_further_query():
    assert interest_vectors(np.zeros((0, 4), np.float32)).shape == (0, 4)
    assert interest_vectors(np.full((9, 4), 0.5, np.float32)).shape == (0, 4)
