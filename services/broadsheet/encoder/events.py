"""What makes an event valid, and what it does to its reader."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from broadsheet import limits
from broadsheet.arrays import key_of, keys_of
from broadsheet.catalog.table import seconds
from broadsheet.encoder.ledger import TALLY, Tallies
from broadsheet.errors import InvalidArgumentError
from broadsheet.readers.reader import Reader
from broadsheet.rpc.checks import check_length, check_names, check_required, check_time
from broadsheet.streams.interface import Entry, Record
from broadsheet.v1.event_pb2 import Event


class Arrival(NamedTuple):
    event: Event  # with its id and time filled in
    offset: int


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
        case None:
            raise InvalidArgumentError(f"{field}.kind", "must be a click or an impression")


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
    if not event.id:
        event.id = str(key_of(event.SerializeToString(deterministic=True).hex()))
    if seconds(event.event_time) > record.time:
        event.event_time.FromMicroseconds(round(record.time * 1e6))
    return event


def apply_events(readers: Mapping[str, Reader], arrivals: Iterable[Arrival]) -> Tallies:
    """Updates the readers, and returns what the events add to the counts."""
    tallies: list[tuple[int, int, float, int]] = []
    for event, offset in arrivals:
        reader, time, event_key = readers[event.user_id], seconds(event.event_time), keys_of([event.id])
        kind = event.WhichOneof("kind")
        if time < reader.erase_time or (reader.events.keys == event_key).any():
            continue
        if kind == "erasure":
            reader.erase(time)
            reader.events.insert(event_key, time)
            continue
        # An event from before the reader's memory could be a duplicate. A click can join the history
        # even so, because each article stands there once.
        surely_new = reader.events.remembers(time)
        reader.events.insert(event_key, time)
        if kind == "click":
            key = key_of(event.click.article_id)
            if reader.click(event.click.article_id, key, time) and surely_new and not event.click.imported:
                tallies.append((key, 0, time, offset))
        elif surely_new:
            keys = keys_of(event.impression.article_ids)
            tallies += [(key, len(keys), time, offset) for key in reader.view(keys, time).tolist()]
    return np.array(tallies, TALLY)
