"""What makes an event valid."""

import math

from google.protobuf.message import DecodeError

from broadsheet import limits
from broadsheet.arrays import key_of
from broadsheet.catalog.table import seconds
from broadsheet.errors import InvalidArgumentError
from broadsheet.readers.erasures import Erasures
from broadsheet.readers.reader import CLICKS_KEPT, VIEWS_KEPT
from broadsheet.rpc.checks import check_count, check_length, check_names, check_required, check_time
from broadsheet.streams.interface import Entry, Record
from broadsheet.v1.event_pb2 import Event, Inheritance


def check_event(field: str, event: Event) -> None:
    check_length(f"{field}.id", event.id, limits.ID_LENGTH)
    check_required(f"{field}.user_id", event.user_id)
    check_length(f"{field}.rank_id", event.rank_id, limits.ID_LENGTH)
    check_time(f"{field}.event_time", event.event_time)
    match event.WhichOneof("kind"):
        case "click":
            check_required(f"{field}.click.article_id", event.click.article_id)
            if not 0 <= event.click.read_seconds < math.inf:
                raise InvalidArgumentError(f"{field}.click.read_seconds", "must be finite and not negative")
        case "impression":
            ids = event.impression.article_ids
            if not ids:
                raise InvalidArgumentError(f"{field}.impression.article_ids", "must not be empty")
            check_names(f"{field}.impression.article_ids", ids, limits.ARTICLES_PER_IMPRESSION)
        case "merge":
            check_required(f"{field}.merge.account_id", event.merge.account_id)
        case "forgetting":
            check_names(f"{field}.forgetting.article_ids", event.forgetting.article_ids, limits.EXCLUDED)
        case "inheritance":
            _check_inheritance(f"{field}.inheritance", event.inheritance)
        case None:
            raise InvalidArgumentError(f"{field}.kind", "must be a click or an impression")


def _check_inheritance(field: str, history: Inheritance) -> None:
    check_names(f"{field}.click_ids", history.click_ids, CLICKS_KEPT)
    check_count(f"{field}.view_keys", history.view_keys, VIEWS_KEPT)
    for things, times in ((history.click_ids, history.click_times), (history.view_keys, history.view_times)):
        if len(things) != len(times) or not all(map(math.isfinite, times)):
            raise InvalidArgumentError(field, "must have one finite time for each click and view")


def event_entry(event: Event) -> Entry:
    return event.user_id.encode(), event.SerializeToString()


def read_event(record: Record) -> Event:
    """Parses and checks a record. A missing or future time, and a missing id, come from the record alone,
    so every replay fills them in alike."""
    try:
        event = Event.FromString(record.value or b"")
    except DecodeError as error:
        raise InvalidArgumentError("event", "is not a serialized broadsheet.v1.Event") from error
    event.DiscardUnknownFields()  # no limit bounds them, and the event may have to be forwarded
    check_event("event", event)
    if not event.HasField("event_time"):
        event.event_time.FromMicroseconds(round(record.time * 1e6))
    event.id = _event_id(event)
    if seconds(event.event_time) > record.time:
        event.event_time.FromMicroseconds(round(record.time * 1e6))
    return event


def _event_id(event: Event) -> str:
    return event.id or str(key_of(event.SerializeToString(deterministic=True).hex()))


def is_erased(event: Event, erasures: Erasures) -> bool:
    """Whether the event is from before its reader's erasure."""
    if not erasures or event.HasField("erasure"):
        return False
    time = seconds(event.event_time) if event.HasField("event_time") else math.inf
    return erasures.covers(event.user_id, time, _event_id(event))
