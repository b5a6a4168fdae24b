from math import log

import pytest

from broadsheet.errors import BroadsheetError
from broadsheet.explanation.clauses import signal_clause
from broadsheet.explanation.phrases import Phrasebook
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
    assert (
        signal_clause(Phrasebook()(""), group, aged(hours), aged(24), [counts] * 3, [[mean] * 4] * 3)
        == clause
    )


@pytest.mark.parametrize(
    ("template", "problem"),
    [
        ('clik = "x"', "no phrase named clik"),
        ('click = "{titel}"', "click must be text"),
        ('click = "{title.__class__}"', "click must be text"),
        ('click = "{"', "click must be text"),
        ("click = 3", "click must be text"),
        ("click =", "cannot be read"),
    ],
)
def test_a_bad_template_is_refused_with_its_file_and_name(tmp_path, template, problem):
    (tmp_path / "da.toml").write_text(template)
    with pytest.raises(BroadsheetError, match=f"da.toml.*{problem}"):
        Phrasebook(tmp_path)
