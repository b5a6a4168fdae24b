"""The live signals of one reader's candidates."""

import numpy as np

from broadsheet.arrays import Doubles, Floats, Ints, among
from broadsheet.catalog.table import Catalog
from broadsheet.readers.profile import Profile
from broadsheet.readers.reader import VIEW_SECONDS
from broadsheet.signals import timing
from broadsheet.signals.traffic import HALF_LIFE_NAMES, LAG, Traffic

GROUPS = {
    "freshness": ("log_age", "newness"),
    "prominence": tuple(f"{what}_{name}" for what in ("views", "share") for name in HALF_LIFE_NAMES),
    "popularity": tuple(f"{what}_{name}" for what in ("clicks", "click_rate") for name in HALF_LIFE_NAMES),
    "familiarity": ("seen_count", "seen_lately", "seen_recency", "already_read"),
    "timing": timing.OF_ARTICLE,
}
"""The signals in column order, under the names of the groups that explanations credit."""

_AVERAGED = (
    "log_age",
    "views_10m",
    "views_1h",
    "views_2d",
    "share_1h",
    "share_2d",
    "clicks_1h",
    "click_rate_6h",
    "seen_count",
)
SLATE_CONTEXT = ("slate_log_size", *(f"slate_{name}" for name in _AVERAGED))
"""What the named candidates are like together, which tells the slate head what kind of page it orders.
For the feed head it is 0."""

SIGNALS = (*(name for names in GROUPS.values() for name in names), *timing.OF_READER, *SLATE_CONTEXT)
"""Those of no group are the same for every candidate, so they are part of an explanation's base value.
New ones go at the end: an older bundle takes as many as it was trained on."""

THINNEST_TRAFFIC = 0.05
"""Traffic below this share of the reference is not scaled up further: its counts are mostly noise."""

_OLDEST_AGE = 30 * 86_400.0
_USUAL_SLATE = 20.0
_LARGEST_SLATE = 100
_AVERAGED_COLUMNS = [SIGNALS.index(name) for name in _AVERAGED]


def live_signals(
    catalog: Catalog, traffic: Traffic, reference: Doubles, profile: Profile, rows: Ints, now: float
) -> Floats:
    """[rows, signals], for distinct rows.

    Counts are rescaled so that each kind's total equals `reference`, the traffic that the model was
    trained on. The signals therefore depend on proportions, not on the size of the audience.
    """
    signals = np.zeros((len(SIGNALS), len(rows)), np.float32)
    keys, published = catalog.keys[rows], catalog.publish_times[rows]

    # Under the lag, an age would show whether somebody else saw the article within the last minute.
    hours = np.minimum(np.maximum(now - published, LAG), _OLDEST_AGE) / 3_600
    signals[0] = np.log(hours)
    signals[1] = 1 / (1 + hours)

    scale = reference / np.maximum(traffic.total(now), THINNEST_TRAFFIC * reference)
    counts = (traffic.counts(keys, now) * scale).transpose(1, 2, 0).astype(np.float32, order="C")
    views, clicks, shares = counts
    signals[2:6] = np.log1p(views)
    signals[6:10] = np.log((shares * _USUAL_SLATE + 2) / (views + 2))
    signals[10:14] = np.log1p(clicks)
    signals[14:18] = np.log((clicks + 1) / (shares + 1))  # clicks over those that its shares would bring

    _add_own_views(signals[18:21], profile, keys, now)
    signals[21] = among(keys, profile.read_keys)
    timing.add_timing(signals[22:], profile, np.minimum(published, now - LAG), now)
    return np.ascontiguousarray(signals.T)


def add_slate_context(signals: Floats, slate: Floats) -> None:
    """`slate` holds the signals of all the named candidates, eligible or not, so that it is the same on
    every page."""
    if len(slate):
        signals[:, -len(SLATE_CONTEXT)] = np.log(min(len(slate), _LARGEST_SLATE))
        signals[:, -len(_AVERAGED) :] = slate[:, _AVERAGED_COLUMNS].mean(0)


def _add_own_views(signals: Floats, profile: Profile, keys: Ints, now: float) -> None:
    first, last = profile.view_times.searchsorted((now - VIEW_SECONDS, now - LAG), side="right")
    if first == last or not len(keys):
        return
    viewed = profile.view_keys[first:last]
    order = keys.argsort()
    candidates = order.take(keys[order].searchsorted(viewed), mode="clip")
    matched = keys[candidates] == viewed
    candidates = candidates[matched]
    minutes = (now - profile.view_times[first:last][matched]) / 60
    signals[0] = np.log1p(np.bincount(candidates, minlength=len(keys)))
    signals[1] = np.log1p(np.bincount(candidates, np.exp2(minutes / -10), minlength=len(keys)))
    np.maximum.at(signals[2], candidates, (1 / (1 + np.log(minutes))).astype(np.float32))
