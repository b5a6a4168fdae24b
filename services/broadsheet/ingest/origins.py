"""Reads every article of a file or URL, whatever its format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from broadsheet.datasets.formats import opening
from broadsheet.errors import BroadsheetError
from broadsheet.ingest import feeds, tables
from broadsheet.ingest.download import FEED_BYTES, download, public_url
from broadsheet.ingest.drafts import finish
from broadsheet.ingest.options import Options
from broadsheet.v1.catalog_pb2 import Article

TABLE_BYTES = 512 * 1024 * 1024

_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    articles: list[Article]
    conditions: Mapping[str, str] = field(default_factory=dict)  # for the next request


def public_name(origin: str) -> str:
    return public_url(origin) if _URL.match(origin) else origin


def read_origin(origin: str, options: Options, conditions: Mapping[str, str]) -> Reading | None:
    """None if the origin is a URL that has not changed since the reading that gave `conditions`."""
    name = public_name(origin)
    if _URL.match(origin):
        fetched = download(origin, conditions, options.timeout)
        if fetched is None:
            return None
        return Reading(_read_feed(name, fetched.body, fetched.url, options), fetched.conditions)
    path = Path(origin)
    if not path.is_file():
        shown = origin.rpartition("@")[2]  # it may be a URL with a password but no scheme
        raise BroadsheetError(f"{shown} is not a file, nor a URL that starts with http:// or https://")
    is_feed = opening(path).startswith(b"<") or path.suffix.lower() in (".xml", ".rss", ".atom", ".rdf")
    limit = FEED_BYTES if is_feed else TABLE_BYTES
    if path.stat().st_size > limit:
        raise BroadsheetError(f"{path} is larger than {limit >> 20} MiB; split it into several files")
    if is_feed:
        return Reading(_read_feed(name, path.read_bytes(), "", options))
    return Reading(finish(name, tables.read_drafts(path, options), options))


def _read_feed(name: str, body: bytes, url: str, options: Options) -> list[Article]:
    if options.columns or options.ignored:
        raise BroadsheetError(f"{name} is read as a feed, which has no columns to name or ignore")
    return finish(name, feeds.read_drafts(name, body, url, options), options)
