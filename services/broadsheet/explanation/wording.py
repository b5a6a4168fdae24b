"""The words of a reason. A clause is used only if its cause raised the score and what it says is so."""

from collections.abc import Sequence
from math import exp, log

from broadsheet.placements import placement_names
from broadsheet.readers.reader import VIEW_SECONDS
from broadsheet.signals.live import SIGNALS
from broadsheet.signals.traffic import CLICKS, VIEWS

NOTICEABLE = 0.01
"""A cause that adds less to the score is not worth a reader's attention."""

HABIT_CLAUSE = "it suits what you have read over a longer time"

_SECOND_CLAUSE_SHARE = 0.15  # of the first clause's value
_NO_REASON = "No one reason stands out."
_FRESH_HOURS = 48.0
_FEWEST_READERS = 3.0  # on a quiet site one reader moves the signals, but does not make a story popular
_LOG_AGE, _SEEN_COUNT = SIGNALS.index("log_age"), SIGNALS.index("seen_count")
_NEW, _SINCE_VISIT = SIGNALS.index("new_since_visit"), SIGNALS.index("log_since_visit")
# The kind of count, and the clauses for half-lives up to an hour and for longer ones.
_TRAFFIC_CLAUSES = {
    "popularity": (
        CLICKS,
        ("it is popular with readers right now", "it has been popular with readers lately"),
    ),
    "prominence": (VIEWS, ("it is being shown widely right now", "it has been shown widely lately")),
}
# These put an article in its place without regard to its score, so the score's causes are no reason for it.
_INSTEAD_OF_SCORE = {
    "pinned": "An editor pinned it here.",
    "exploration": "It is new, and was drawn by chance so that it gets seen.",
    "trending": "It is placed by how much it is being read.",
    "latest": "It is placed by when it was published.",
    "related": "It is placed by its likeness to the article that you are viewing.",
}
_MOVES = {
    "boosted": "An editor boosted it.",
    "lowered": "An editor lowered it.",
    "faded": "It was lowered because you have passed it over several times.",
    "variety": "It was moved up for variety.",
}

Counts = Sequence[Sequence[float]]  # [kind, half-life]

Reason = tuple[float, str]
"""A Shapley value and the clause that states its cause."""


def click_clause(title: str) -> str:
    return f"you read “{title}”"


def topic_clause(topic: str, followed: bool) -> str:
    return f"you follow {topic}" if followed else f"you have been reading about {topic}"


def signal_clause(
    group: str, signals: Sequence[float], reference: Sequence[float], counts: Counts, means: Counts
) -> str | None:
    """None where a group raised the score for a cause that no honest clause covers, such as being old."""
    if group == "freshness":
        hours = exp(signals[_LOG_AGE])
        is_fresh = hours < _FRESH_HOURS and signals[_LOG_AGE] < reference[_LOG_AGE]
        return f"it was published {_age(hours)}" if is_fresh else None
    if group == "timing":
        is_known = signals[_SINCE_VISIT] < log(VIEW_SECONDS / 3_600)  # an earlier visit may not be the last
        return "it is new since your last visit" if is_known and signals[_NEW] > 0 else None
    if group == "familiarity":
        return "you have come across its headline" if signals[_SEEN_COUNT] else None
    kind, clauses = _TRAFFIC_CLAUSES[group]
    for half_life, readers in enumerate(counts[kind]):
        if readers >= max(_FEWEST_READERS, means[kind][half_life]):
            return clauses[half_life > 1]
    return None


def text(personal: Sequence[Reason], general: Sequence[Reason], placements: int) -> str:
    """What put the article in its place, then what moved it."""
    names = placement_names(placements)
    sentences = [_INSTEAD_OF_SCORE.get(name) or _MOVES[name] for name in names]
    if not names or (names[0] in _MOVES and (personal or general)):
        sentences.insert(0, sentence(personal, general))
    return " ".join(sentences)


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
