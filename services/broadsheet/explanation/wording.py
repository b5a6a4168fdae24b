"""One sentence per article. A clause is used only if its cause raised the score and what it says is so."""

from collections.abc import Sequence
from math import exp

from broadsheet.signals.live import SIGNALS

NOTICEABLE = 0.01
"""A cause that adds less to the score is not worth a reader's attention."""

_SECOND_CLAUSE_SHARE = 0.15  # of the first clause's value
_NO_REASON = "Nothing about you or today’s traffic singles it out; it is among the best of what is left."
_FRESH_HOURS = 48.0
_AT = {name: column for column, name in enumerate(SIGNALS)}

Reason = tuple[float, str]
"""A Shapley value and the clause that states its cause."""


def click_clause(title: str) -> str:
    return f"you read “{title}”"


def topic_clause(topic: str, followed: bool) -> str:
    return f"you follow {topic}" if followed else f"you have been reading about {topic}"


def signal_clause(group: str, signals: Sequence[float], reference: Sequence[float]) -> str | None:
    """None where a group raised the score for a cause that no honest clause covers, such as being old."""

    def above(name: str) -> bool:
        return signals[_AT[name]] > reference[_AT[name]]

    if group == "freshness":
        hours = exp(signals[_AT["log_age"]])
        return f"it was published {_age(hours)}" if hours < _FRESH_HOURS and not above("log_age") else None
    if group == "popularity":
        if above("clicks_1h"):
            return "it is popular with readers right now"
        return "it has been popular with readers lately" if above("clicks_6h") or above("clicks_2d") else None
    if group == "prominence":
        if above("views_10m") or above("views_1h"):
            return "it is being shown widely right now"
        return "it has been shown widely lately" if above("views_6h") or above("views_2d") else None
    return "you have come across its headline" if above("seen_count") else None


def sentence(personal: Sequence[Reason], general: Sequence[Reason]) -> str:
    """The strongest reason that is about the reader and the strongest that is not, the stronger first."""
    reasons = sorted((max(kind) for kind in (personal, general) if kind), reverse=True)
    if not reasons:
        return _NO_REASON
    clauses = [clause for value, clause in reasons if value >= _SECOND_CLAUSE_SHARE * reasons[0][0]]
    return f"Because {', and '.join(clauses)}."


def _age(hours: float) -> str:
    minutes = round(hours * 60)
    if minutes < 2:
        return "just now"
    return f"{minutes} minutes ago" if minutes < 120 else f"{minutes // 60} hours ago"
