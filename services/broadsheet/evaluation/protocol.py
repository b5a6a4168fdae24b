"""The replay protocol: a score may use only impressions, and their clicks, at least 60 seconds older."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import polars as pl

from broadsheet.arrays import Floats, Ints, Mask
from broadsheet.bundle.manifest import SLATE, Bundle
from broadsheet.bundle.runtime import Device
from broadsheet.datasets.log import ClickLog
from broadsheet.evaluation.feeds import Feeds
from broadsheet.evaluation.model import ServedModel
from broadsheet.progress import track
from broadsheet.readers.profile import build_profile
from broadsheet.replay import Replay


@dataclass(frozen=True)
class Outcome:
    """The test impressions in file order. `scores` and `clicked` run through all of them."""

    scores: Floats
    clicked: Mask
    sizes: Ints
    feeds: pl.DataFrame  # a row of `Feeds.measure` per impression with a click


def evaluate(bundle: Bundle, log: ClickLog, device: Device = "cpu") -> Outcome:
    """Scores the log's last split. The splits before it only build up the state."""
    model = ServedModel(bundle, log, device)
    replay = Replay(log, model.catalog)
    feeds = Feeds(model, replay)
    *earlier, test = log.splits
    for split in earlier:
        deque(track(replay.run(split), f"Replaying {split.name}", len(split.impressions)), maxlen=0)
    sizes = test.impressions["shown"].list.len().to_numpy().astype(np.int64)
    ends = sizes.cumsum()
    scores, clicked, figures = np.empty(ends[-1], np.float32), np.empty(ends[-1], np.bool_), []
    for impression in track(replay.run(test), f"Scoring {test.name}", len(sizes)):
        profile = build_profile(model.catalog, replay.readers[impression.user])
        span = slice(ends[impression.index] - len(impression.shown), ends[impression.index])
        rows, places = np.unique(impression.shown, return_inverse=True)
        user = model.encode(SLATE, impression.user, profile).vector
        scores[span] = model.score(SLATE, replay.traffic, profile, user, rows, impression.time)[1][places]
        clicked[span] = (impression.shown[:, None] == impression.clicked).any(1)
        if len(impression.clicked):
            figures.append(feeds.measure(profile, impression))
    return Outcome(scores, clicked, sizes, pl.DataFrame(figures).fill_nan(None))
