"""What may truthfully be said of a group of live signals that raised a score."""

from collections.abc import Sequence
from math import exp, log

from broadsheet.explanation.phrases import Phrases
from broadsheet.readers.reader import VIEW_SECONDS
from broadsheet.signals.live import SIGNALS
from broadsheet.signals.traffic import CLICKS, VIEWS

_FRESH_HOURS = 48.0
_FEWEST_READERS = 3.0  # on a quiet site one reader moves the signals, but does not make a story popular
_LOG_AGE, _SEEN_COUNT = SIGNALS.index("log_age"), SIGNALS.index("seen_count")
_NEW, _SINCE_VISIT = SIGNALS.index("new_since_visit"), SIGNALS.index("log_since_visit")
_COUNTED = {"popularity": CLICKS, "prominence": VIEWS}

Counts = Sequence[Sequence[float]]  # [kind, half-life]


def signal_clause(
    phrases: Phrases,
    group: str,
    signals: Sequence[float],
    reference: Sequence[float],
    counts: Counts,
    means: Counts,
) -> str | None:
    """None where a group raised the score for a cause that no honest clause covers, such as being old."""
    if group == "freshness":
        hours = exp(signals[_LOG_AGE])
        is_fresh = hours < _FRESH_HOURS and signals[_LOG_AGE] < reference[_LOG_AGE]
        minutes = round(hours * 60)
        unit = "now" if minutes < 2 else "minutes" if minutes < 120 else "hours"
        return phrases[f"published_{unit}"].format(minutes=minutes, hours=minutes // 60) if is_fresh else None
    if group == "timing":
        is_known = signals[_SINCE_VISIT] < log(VIEW_SECONDS / 3_600)  # an earlier visit may not be the last
        return phrases["new_since_visit"] if is_known and signals[_NEW] > 0 else None
    if group == "familiarity":
        return phrases["seen"] if signals[_SEEN_COUNT] else None
    for half_life, readers in enumerate(counts[kind := _COUNTED[group]]):
        if readers >= max(_FEWEST_READERS, means[kind][half_life]):
            return phrases[f"{group}_{'lately' if half_life > 1 else 'now'}"]
    return None
