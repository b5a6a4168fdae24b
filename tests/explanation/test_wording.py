from math import log

import pytest

from broadsheet.explanation.wording import sentence, signal_clause
from broadsheet.signals.live import SIGNALS


def aged(hours):
    return [log(hours) if name == "log_age" else 0.0 for name in SIGNALS]


@pytest.mark.parametrize(
    ("group", "hours", "counts", "mean", "clause"),
    [
        ("freshness", 0.25, [0] * 4, 0, "it was published 15 minutes ago"),
        ("freshness", 30, [0] * 4, 0, None),
        ("popularity", 1, [5, 50, 50, 50], 20, "it is popular with readers right now"),
        ("popularity", 1, [0, 0, 5, 50], 20, "it has been popular with readers lately"),
        ("popularity", 1, [4] * 4, 400, None),
        ("popularity", 1, [1] * 4, 1, None),
        ("prominence", 1, [0] * 4, 0, None),
        ("familiarity", 1, [0] * 4, 0, None),
    ],
)
def test_a_clause_is_given_only_where_its_claim_holds(group, hours, counts, mean, clause):
    assert signal_clause(group, aged(hours), aged(24), [counts] * 3, [[mean] * 4] * 3) == clause


def test_the_stronger_reason_leads_and_a_slight_one_is_left_out():
    assert sentence([(1.0, "mine"), (0.5, "less")], [(2.0, "all")]) == "Because all, and mine."
    assert sentence([(0.05, "mine")], [(2.0, "all")]) == "Because all."
    assert not sentence([], []).startswith("Because")
