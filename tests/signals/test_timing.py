import numpy as np
import pytest

from broadsheet.catalog.table import Catalog
from broadsheet.explanation.clauses import signal_clause
from broadsheet.explanation.phrases import Phrasebook
from broadsheet.readers.profile import build_profile
from broadsheet.readers.reader import Reader
from broadsheet.signals.live import SIGNALS, live_signals
from broadsheet.signals.traffic import Traffic, steady_traffic
from tests.harness import NOW, articles


def signals_after(*seconds_ago):
    """Of the articles that are one and eight hours old, for a reader who saw a headline at those times."""
    catalog, reader = Catalog((1, 1)), Reader()
    for article in articles():
        catalog.put_article(article)
    for seconds in seconds_ago:
        reader.view(catalog.keys[[20]], NOW - seconds)
    return live_signals(
        catalog, Traffic(), steady_traffic(1, 1, 1), build_profile(catalog, reader), np.array([1, 8]), NOW
    )


@pytest.mark.parametrize(
    ("visits", "is_new"),
    [
        ((), [False, False]),
        ((4 * 3_600, 120), [True, False]),
        ((2_400,), [False, False]),
        ((3 * 86_400,), [False, False]),
    ],
)
def test_only_what_was_published_after_an_earlier_visit_is_called_new_since_it(visits, is_new):
    assert [
        bool(signal_clause(Phrasebook()(""), "timing", row, [], [], [])) for row in signals_after(*visits)
    ] == is_new


def test_the_last_minute_is_no_signal_since_training_never_sees_it():
    np.testing.assert_array_equal(signals_after(7_200, 30), signals_after(7_200))
    assert (signals_after(7_200, 90) != signals_after(7_200))[:, SIGNALS.index("log_since_action")].all()
