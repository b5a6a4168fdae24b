import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from broadsheet.arrays import key_of
from broadsheet.readers.reader import CLICKS_KEPT, VIEW_SECONDS, VIEWS_KEPT, Reader


@given(
    st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 10**6)), unique_by=lambda click: click[1])
)
def test_the_history_is_in_time_order_whatever_the_order_of_arrival(clicks):
    reader = Reader()
    for article, time in clicks:
        reader.click(article, key_of(article), time)
        reader = Reader.from_bytes(reader.to_bytes())
    latest = dict(sorted(clicks))
    assert reader.click_ids == sorted(latest, key=latest.get)
    assert reader.clicks.keys.tolist() == [key_of(article) for article in reader.click_ids]


def test_memory_is_bounded_and_keeps_the_newest():
    reader = Reader()
    for number in range(CLICKS_KEPT + 50):
        reader.click(str(number), number, number)
        reader.view(np.array([number, -number]), number)
    reader.click("ancient", -1, -1)
    assert reader.click_ids == [str(number) for number in range(50, CLICKS_KEPT + 50)]
    assert len(reader.views.keys) == VIEWS_KEPT


def test_old_views_are_forgotten_and_backdating_past_them_counts_for_nothing():
    reader, now = Reader(), 10 * VIEW_SECONDS
    reader.view(np.array([1]), now - VIEW_SECONDS - 1)
    reader.view(np.array([2]), now)
    assert not len(reader.view(np.array([3]), now - VIEW_SECONDS - 1))
    assert reader.views.keys.tolist() == [2]


def test_a_bot_adds_one_click_and_one_view_even_if_it_floods_its_own_memory():
    reader, clicks, views = Reader(), 0, 0
    for second in range(6):
        for _ in range(5):
            clicks += reader.click("target", 1, second)
            views += 1 in reader.view(np.array([1, 1]), second)
        flood = np.arange(VIEWS_KEPT) + 10_000 * (second + 1)
        reader.view(flood, second)
        for key in flood:
            reader.click(str(key), key, second)
    assert (clicks, views) == (1, 1)
