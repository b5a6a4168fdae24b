"""`broadsheet ingest`."""

import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from google.protobuf.json_format import MessageToJson

from broadsheet.cli.connection import connected
from broadsheet.client import Article
from broadsheet.errors import BroadsheetError
from broadsheet.ingest.batches import batches
from broadsheet.ingest.options import Options
from broadsheet.ingest.origins import public_name, read_origin
from broadsheet.progress import console, track


def run(origin: str, options: Options, address: str | None, every: timedelta | None) -> None:
    """Without an address, the articles are printed."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if every is None:
        _take(origin, options, address, {})
        return
    conditions: Mapping[str, str] = {}
    with suppress(KeyboardInterrupt):
        while True:
            try:
                conditions = _take(origin, options, address, conditions)
            except (BroadsheetError, OSError) as error:
                console.print(f"error: {error}. Trying again in {every.total_seconds():g} s")
            time.sleep(every.total_seconds())
    console.print("Stopped")


def _take(
    origin: str, options: Options, address: str | None, conditions: Mapping[str, str]
) -> Mapping[str, str]:
    """Returns the next request's conditions only once all is stored, so that a failed poll is made good."""
    reading, name = read_origin(origin, options, conditions), public_name(origin)
    if reading is None:
        print(f"{name} has not changed", flush=True)
        return conditions
    if address is None:
        for article in reading.articles:
            line = MessageToJson(article, preserving_proto_field_name=True, indent=None, ensure_ascii=False)
            sys.stdout.buffer.write(f"{line}\n".encode())  # JSON is UTF-8 in any locale
        sys.stdout.flush()
    else:
        count, changed = len(reading.articles), send(reading.articles, address)
        print(
            f"Read {count:,} article{'s' * (count != 1)} from {name}: {changed:,} new or changed", flush=True
        )
    return reading.conditions


def send(articles: Sequence[Article], address: str) -> int:
    """Returns how many were new or changed."""
    calls, stored, changed = list(batches(articles)), 0, 0

    def progress() -> str:
        return f"{stored:,} of {len(articles):,} articles are surely stored; running it again completes it"

    try:
        with connected(address) as client:
            for batch in track(calls, "Sending articles", len(calls)) if len(calls) > 1 else calls:
                changed += client.upsert_articles(batch).changed_count
                stored += len(batch)
    except BroadsheetError as error:
        raise BroadsheetError(f"{error}. {progress()}") from error
    except KeyboardInterrupt:
        console.print(progress())
        raise
    return changed
