"""Articles from RSS and Atom."""

import codecs
import io
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urljoin, urlsplit
from xml.parsers.expat import ErrorString

import feedparser
from defusedxml import DefusedXmlException, ElementTree

from broadsheet import limits
from broadsheet.datasets.markup import plain_text
from broadsheet.datasets.rows import bad_row
from broadsheet.datasets.times import parse_time
from broadsheet.errors import BroadsheetError
from broadsheet.ingest.drafts import Draft
from broadsheet.ingest.options import Options
from broadsheet.ingest.sections import choose_topics
from broadsheet.v1.catalog_pb2 import Article

_WEB_PAGE = re.compile(rb"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
_FEED_ROOT = re.compile(rb"<(rss|feed|rdf:RDF)[\s>]")
_READ_ON = re.compile(r" ?(Continue reading|Read more)(\.\.\.|…| ?[»→])$")
_TITLE_FROM_SUMMARY = 200  # characters; RSS allows an item with a description alone


def read_drafts(origin: str, body: bytes, url: str, options: Options) -> Iterator[Draft]:
    """`url` is where the feed came from, if anywhere. The top item comes last, so it wins a repeated id."""
    parsed = _parse(origin, body)
    for number, entry in reversed(list(enumerate(parsed.entries, 1))):
        try:
            yield Draft(f"item {number}", _article(entry, parsed.feed, url, options))
        except ValueError as error:
            raise bad_row(origin, f"item {number}", str(error)) from error


def _parse(origin: str, body: bytes) -> Any:
    """feedparser makes what it can of broken XML and expands some entities, so a strict parser goes first."""
    text = body.removeprefix(codecs.BOM_UTF8)
    xml = text.lstrip()  # many sites print an empty line before the declaration
    if _WEB_PAGE.search(xml[:1024]) and not _FEED_ROOT.search(xml[:1024]):
        raise BroadsheetError(f"{origin} is a web page, not a feed; use the address of its RSS or Atom feed")
    try:
        ElementTree.fromstring(xml)
        # Given bytes rather than a stream, feedparser would try them as a file's name.
        parsed = feedparser.parse(io.BytesIO(xml), sanitize_html=False, resolve_relative_uris=False)
    except DefusedXmlException as error:
        raise BroadsheetError(f"{origin} declares XML entities, which are not allowed") from error
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count(b"\n", 0, len(text) - len(xml))
        problem = f"the feed is cut short or is not well-formed XML: {ErrorString(error.code)}"
        raise bad_row(origin, f"line {line}", problem) from error
    except (ValueError, LookupError) as error:
        raise BroadsheetError(f"{origin} cannot be read as a feed: {error}") from error
    if parsed.bozo:
        raise BroadsheetError(f"{origin} cannot be read as a feed: {parsed.bozo_exception}")
    if not parsed.version:
        raise BroadsheetError(f"{origin} is XML, but neither RSS nor Atom")
    return parsed


def _article(entry: Any, feed: Any, url: str, options: Options) -> Article:
    home = _link(feed, url)
    link = _link(entry, url or home)
    site = (urlsplit(home or url or link).hostname or "").removeprefix("www.")
    tags = [plain_text(tag.get("label") or tag.get("term") or "") for tag in entry.get("tags", ())]
    tags = [tag for tag in tags if 0 < len(tag) <= limits.TOPIC_LENGTH]
    topics = choose_topics(link, tags, site, feed.get("title", ""))
    contents = (content.value for content in entry.get("content", ()))
    summary = _READ_ON.sub("", plain_text(entry.get("summary") or next(contents, "")))
    return Article(
        id=entry.get("id", ""),
        title=plain_text(entry.get("title", "")) or summary[:_TITLE_FROM_SUMMARY],
        summary=summary[: limits.SUMMARY_LENGTH],
        category=topics.category,
        subcategory=topics.subcategory,
        entities=topics.entities[: limits.ENTITIES],
        url=link,
        language=entry.get("language")
        or entry.get("title_detail", {}).get("language")
        or feed.get("language"),
        source=site,
        **_times(entry, options),
    )


def _link(element: Any, base: str) -> str:
    """Empty unless it is a web address. feedparser offers any id as a link, though only a URL is one."""
    link = element.get("feedburner_origlink") or element.get("link", "")
    if link and (element.get("links") or link != element.get("id")):
        link = urljoin(base, link.strip())
    return str(link) if urlsplit(link).scheme in ("http", "https") else ""


def _times(entry: Any, options: Options) -> dict[str, Any]:
    """Read from the text, because feedparser takes an unknown zone as UTC and drops what it cannot parse."""

    def time(text: str) -> datetime | None:
        try:
            return parse_time(text.strip(), options.zone, options.date_order)
        except ValueError as error:
            raise ValueError(f"has the time {text[:80]!r}: {error}") from error

    texts = dict(entry.items())  # without feedparser's fallbacks from one key to another
    valid = texts.get("validity", "")
    period = dict(re.findall(r"\b(start|end)\s*=([^;]*)", valid))
    if valid and not period:
        raise ValueError(f"dcterms:valid has {valid[:80]!r}: expected start=TIME; end=TIME")
    published = time(texts.get("published") or texts.get("updated", ""))
    starts = (published, time(period.get("start", "")), time(texts.get("dcterms_available", "")))
    ends = (time(texts.get("expired", "")), time(period.get("end", "")))
    return {
        "publish_time": max(filter(None, starts), default=None),
        "expire_time": min(filter(None, ends), default=None),
    }
