"""How an article's time of publication falls in one reader's visits."""

from math import log, log1p

import numpy as np

from broadsheet.arrays import Doubles, Floats
from broadsheet.readers.profile import Profile
from broadsheet.signals.traffic import LAG

OF_ARTICLE = ("new_since_visit", "new_since_action", "actions_since")
OF_READER = (
    "log_since_visit",
    "log_since_action",
    "visit_views",
    "visit_clicks",
    "usual_log_age",
    "old_share",
)
NEVER = 30 * 86_400.0
"""A visit that long ago is as good as none."""

_VISIT = 1_800.0  # seconds; what came before is an earlier visit
_OLD = 72_000.0


def add_timing(signals: Floats, profile: Profile, published: Doubles, now: float) -> None:
    """Fills the rows of `signals` in the order above. An action is a view or click at least `LAG` old."""
    last_visit = last_action = now - NEVER
    since: np.ndarray | int = 0
    for row, times in ((5, profile.view_times), (6, profile.click_times)):
        earlier, counted = times.searchsorted((now - _VISIT, now - LAG), side="right").tolist()
        if counted:
            last_visit = max(last_visit, times.item(earlier - 1)) if earlier else last_visit
            last_action = max(last_action, times.item(counted - 1))
            since = since + (counted - times[:counted].searchsorted(published))
            signals[row] = log1p(counted - earlier)
    signals[0] = np.tanh((published - last_visit) / _VISIT)
    signals[1] = np.tanh((published - last_action) * (3 / _VISIT))
    signals[2] = np.log1p(since)
    signals[3] = log((now - last_visit) / 3_600)
    signals[4] = log((now - last_action) / 3_600)
    if len(ages := profile.click_ages):
        signals[7] = np.log(ages.clip(LAG, NEVER)).sum() / len(ages) - log(3_600)
        signals[8] = np.count_nonzero(ages > _OLD) / len(ages)
