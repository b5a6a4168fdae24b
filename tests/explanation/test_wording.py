from math import log

import pytest

from broadsheet.explanation.wording import sentence, signal_clause
from broadsheet.signals.live import SIGNALS

REFERENCE = [log(24) if name == "log_age" else 0.0 for name in SIGNALS]


def signals(**values):
    return [values.get(name, 0.0) for name in SIGNALS]


@pytest.mark.parametrize(
    ("group", "values", "clause"),
    [
        ("freshness", {"log_age": log(0.25)}, "it was published 15 minutes ago"),
        ("freshness", {"log_age": log(30)}, None),
        ("popularity", {"clicks_1h": 2.0}, "it is popular with readers right now"),
        ("popularity", {"clicks_2d": 2.0}, "it has been popular with readers lately"),
        ("popularity", {"click_rate_1h": 1.0}, None),
        ("prominence", {}, None),
        ("familiarity", {}, None),
    ],
)
def test_a_clause_is_given_only_where_its_claim_holds(group, values, clause):
    assert signal_clause(group, signals(**values), REFERENCE, [[50] * 4] * 3) == clause


def test_one_readers_click_is_not_called_popularity():
    assert signal_clause("popularity", signals(clicks_1h=3.0), REFERENCE, [[1] * 4] * 3) is None


def test_the_stronger_reason_leads_and_a_slight_one_is_left_out():
    assert sentence([(1.0, "mine"), (0.5, "less")], [(2.0, "all")]) == "Because all, and mine."
    assert sentence([(0.05, "mine")], [(2.0, "all")]) == "Because all."
    assert not sentence([], []).startswith("Because")
