"""A click log as the events that a gateway would have sent."""

from collections.abc import Iterator

from broadsheet.datasets.log import ClickLog
from broadsheet.readers.reader import CLICKS_KEPT
from broadsheet.v1.event_pb2 import Click, Event, Impression


def log_events(log: ClickLog, shift: float = 0) -> Iterator[Event]:
    """Each split's histories, then its impressions in time order, each followed by its clicks.

    Nobody saw a sampled impression, so only its click is sent.
    `shift` seconds are added to every time. Ids depend on the log alone, so a second replay adds nothing.
    """
    ids = log.articles["id"].to_list()

    def timed(event: Event, time: float) -> Event:
        event.event_time.FromMicroseconds(round((time + shift) * 1e6))
        return event

    for split in log.splits:
        for user, rows, times in split.histories.select("user", "articles", "times").iter_rows():
            for row, time in list(zip(rows, times, strict=True))[-2 * CLICKS_KEPT :]:
                click = Click(article_id=ids[row], imported=True)
                yield timed(Event(id=f"history/{ids[row]}/{time}", user_id=user, click=click), time)
        for index, user, time, shown, clicked in split.timeline().iter_rows():
            name = f"{split.name}/at/{time}" if index is None else f"{split.name}/{index}"
            if shown and not split.sampled:
                impression = Impression(article_ids=[ids[row] for row in shown])
                yield timed(Event(id=name, user_id=user, impression=impression), time)
            for row in clicked or ():
                yield timed(
                    Event(id=f"{name}/{ids[row]}", user_id=user, click=Click(article_id=ids[row])), time
                )
