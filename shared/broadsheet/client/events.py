"""Makes events. Each gets an id of its own, so that sending it twice counts once."""

import uuid
from collections.abc import Iterable
from datetime import datetime

from broadsheet.client.ids import several
from broadsheet.v1.event_pb2 import Click, Event, Impression


def click(
    user_id: str, article_id: str, *, rank_id: str = "", read_seconds: float = 0, time: datetime | None = None
) -> Event:
    """The reader opened an article. Without `time`, the server takes the time of arrival."""
    event = _event(user_id, rank_id, time)
    event.click.CopyFrom(Click(article_id=article_id, read_seconds=read_seconds))
    return event


def impression(
    user_id: str, article_ids: Iterable[str], *, rank_id: str = "", time: datetime | None = None
) -> Event:
    """These headlines came into the reader's view."""
    event = _event(user_id, rank_id, time)
    event.impression.CopyFrom(Impression(article_ids=several(article_ids)))
    return event


def _event(user_id: str, rank_id: str, time: datetime | None) -> Event:
    event = Event(id=uuid.uuid4().hex, user_id=user_id, rank_id=rank_id)
    if time is not None:
        event.event_time.FromDatetime(time)
    return event
