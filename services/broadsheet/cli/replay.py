"""`broadsheet replay`."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

import polars as pl

from broadsheet.cli.connection import connected
from broadsheet.client import Client
from broadsheet.datasets.layout import read_through
from broadsheet.datasets.log import ClickLog
from broadsheet.datasets.messages import log_events
from broadsheet.progress import track

Message = TypeVar("Message")

_ARTICLES_PER_CALL = 500
_EVENTS_PER_CALL = 2_000


def run(data: Path, address: str, split: str | None) -> None:
    log = read_through(data, split)
    with connected(address) as client:
        events = send_log(log, client, logged_only=False)
    print(f"Sent {len(log.articles):,} articles and {events:,} events to {address}")


def send_log(log: ClickLog, client: Client, *, logged_only: bool) -> int:
    """Returns the number of events."""
    shift = time.time() - max(split.impressions.select(pl.max("time")).item() for split in log.splits)
    count = int(log.articles["logged"].sum()) if logged_only else len(log.articles)
    articles = log.article_messages(logged_only=logged_only, shift=shift)
    for batch in track(
        _batches(articles, _ARTICLES_PER_CALL), "Sending articles", count // _ARTICLES_PER_CALL + 1
    ):
        client.upsert_articles(batch)
    expected = sum(
        split.histories.select(pl.col("articles").list.len().sum()).item()
        + split.impressions.select(pl.len() + pl.col("clicked").list.len().sum()).item()
        for split in log.splits
    )
    sent = 0
    for events in track(
        _batches(log_events(log, shift), _EVENTS_PER_CALL), "Sending events", expected // _EVENTS_PER_CALL + 1
    ):
        client.record_events(events)
        sent += len(events)
    return sent


def _batches(messages: Iterator[Message], size: int) -> Iterator[list[Message]]:
    while batch := list(islice(messages, size)):
        yield batch
