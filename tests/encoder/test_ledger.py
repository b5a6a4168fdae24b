import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from broadsheet.arrays import unpack_doubles
from broadsheet.encoder.ledger import TALLY, Ledger
from broadsheet.signals.traffic import HALF_LIVES, LAG
from broadsheet.v1.storage_pb2 import ArticleCounts
from tests.harness import NOW


def store(stored, changes):
    return {name: value for name, value in (stored | changes).items() if value is not None}


@given(st.lists(st.lists(st.integers(0, 200), max_size=4), max_size=8))
def test_each_view_counts_once_when_it_is_due_though_the_ledger_restarts_at_every_step(batches):
    stored, times, now = {}, [], NOW
    for offset, ages in enumerate(batches):
        now += 25
        times += [now - age for age in ages]
        stored = store(
            stored, Ledger(0, stored).add(np.array([(7, 1, now - age, offset) for age in ages], TALLY))
        )
        stored = store(stored, Ledger(0, stored).settle(now))
        counts = ArticleCounts.FromString(stored.get(b"0/7", b""))
        expected = sum(0.5 ** ((counts.time - time) / HALF_LIVES[0]) for time in times if time <= now - LAG)
        np.testing.assert_allclose(unpack_doubles(counts.totals)[:1].sum(), expected)


def test_an_article_that_nobody_has_seen_for_weeks_leaves_the_ledger():
    ledger = Ledger(0, {})
    stored = store(ledger.add(np.array([(7, 1, NOW, 0)], TALLY)), ledger.settle(NOW + LAG))
    assert (list(stored), ledger.prune(NOW + 86_400)) == ([b"0/7"], {})
    assert store(stored, ledger.prune(NOW + 15 * 86_400)) == {}
