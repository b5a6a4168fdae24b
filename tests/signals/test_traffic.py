import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from broadsheet.signals.records import CountsView, counts_name
from broadsheet.signals.traffic import CLICKS, COUNTS_SHAPE, HALF_LIVES, VIEWS, Traffic
from broadsheet.streams.interface import Record
from broadsheet.v1.storage_pb2 import ArticleCounts
from tests.harness import NOW

MONTH = 30 * 86_400


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9), st.integers(0, MONTH)), max_size=30))
def test_counts_equal_the_decayed_sum_in_any_order(events):
    traffic, expected = Traffic(), np.zeros((5, *COUNTS_SHAPE))
    for key, size, age in events:
        traffic.count(np.array([key]), np.array([size]), np.array([NOW - age]))
        expected[key] += np.outer((1, 0, 1 / max(size, 4)) if size else (0, 1, 0), 0.5 ** (age / HALF_LIVES))
    np.testing.assert_allclose(traffic.counts(np.arange(5), NOW), expected, atol=1e-12)
    np.testing.assert_allclose(traffic.total(NOW), expected.sum(0), atol=1e-12)


def test_the_top_list_follows_its_half_life():
    traffic = Traffic()
    traffic.count(np.array([1, 1, 1, 2]), np.zeros(4, int), NOW - np.array([7_200, 7_200, 7_200, 60]))
    assert traffic.top(CLICKS, 0, 5).tolist() == [2, 1]
    assert traffic.top(CLICKS, 3, 5).tolist() == [1, 2]


def record(partition, source_offset, views):
    totals = np.full(COUNTS_SHAPE, float(views)).tobytes()
    value = ArticleCounts(source_offset=source_offset, time=NOW, totals=totals).SerializeToString()
    return Record(0, 0, NOW, counts_name(partition, 7), value)


def test_a_follower_keeps_each_partitions_highest_offset_and_sums_over_partitions():
    traffic = Traffic()
    view = CountsView(traffic)
    view.apply([record(0, 5, 10), record(1, 2, 3), record(0, 9, 12)])
    view.apply([record(0, 6, 11), record(1, 2, 3)])
    assert traffic.counts(np.array([7]), NOW)[0, VIEWS, 0] == 15
    view.apply([Record(0, 0, NOW, counts_name(partition, 7), None) for partition in (0, 1)])
    assert (traffic.top(VIEWS, 0, 5).tolist(), traffic.total(NOW).max()) == ([], 0)
