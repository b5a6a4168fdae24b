"""A reader as the model's inputs."""

from dataclasses import dataclass

import numpy as np

from broadsheet.arrays import NO_KEYS, Doubles, Floats, Ints, among, largest, look_up
from broadsheet.catalog.table import Catalog
from broadsheet.catalog.topics import NO_TOPIC
from broadsheet.readers.reader import Reader

HISTORY_LENGTH = 50
PROFILE_CLICKS = 200
"""How many of the latest clicks the topic profile is drawn from."""


@dataclass(frozen=True, slots=True)
class Profile:
    history_keys: Ints  # the clicks that the user tower pools, oldest first
    topic_keys: Ints  # ascending
    topic_weights: Floats
    read_keys: Ints  # ascending
    view_keys: Ints  # oldest first
    view_times: Doubles
    click_times: Doubles  # of the latest clicks, ascending
    click_ages: Doubles  # seconds from publication to click, for the history

    def weights_for(self, topics: Ints) -> Floats:
        """The profile's weight for each of the topic keys, in their shape; 0 for a topic that it lacks."""
        return look_up(topics, self.topic_keys, self.topic_weights)

    def leading_topics(self, count: int) -> Ints:
        return self.topic_keys[largest(self.topic_weights, count)]


def build_profile(
    catalog: Catalog, reader: Reader, followed: Ints = NO_KEYS, dropped: Ints = NO_KEYS
) -> Profile:
    """A topic weighs its share of the recent clicks, or 1 if followed.

    A click on an article that has not reached the catalogue takes no part until it has, and nor does
    one in a dropped topic.
    """
    rows = catalog.rows_of(reader.clicks.keys[-PROFILE_CLICKS:])
    times = reader.clicks.times[-PROFILE_CLICKS:]
    known = catalog.ranking.content_keys[rows] != 0
    if len(dropped):
        known &= ~among(catalog.topics[rows], dropped).any(1)
    rows = rows[known]
    clicked = catalog.topics[rows].ravel()
    clicks = max(len(rows), 1)
    topic_keys, counts = np.unique(
        np.concatenate((clicked[clicked != NO_TOPIC], followed.repeat(clicks))), return_counts=True
    )
    return Profile(
        history_keys=catalog.keys[rows[-HISTORY_LENGTH:]],
        topic_keys=topic_keys,
        topic_weights=np.minimum(counts / clicks, 1).astype(np.float32),
        read_keys=np.sort(reader.clicks.keys),
        view_keys=reader.views.keys,
        view_times=reader.views.times,
        click_times=times,
        click_ages=times[known][-HISTORY_LENGTH:] - catalog.publish_times[rows[-HISTORY_LENGTH:]],
    )
