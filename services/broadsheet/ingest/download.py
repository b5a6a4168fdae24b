"""Fetches a feed over HTTP, within limits of time and size."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import aiohttp

from broadsheet.errors import BroadsheetError

FEED_BYTES = 20 * 1024 * 1024

_HEADERS = {
    "User-Agent": "Broadsheet",
    "Accept": "application/rss+xml, application/atom+xml, application/xml;q=0.9, */*;q=0.5",
}
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
# aiohttp's own messages quote the URL, with whatever secrets it holds.
_FAILURES: dict[type[Exception], str] = {
    aiohttp.TooManyRedirects: "it redirects too many times",
    aiohttp.RedirectClientError: "it redirects to something other than an http or https address",
    aiohttp.ClientSSLError: "its TLS certificate or handshake was not accepted",
    aiohttp.ClientConnectorDNSError: "its host was not found",
    aiohttp.ClientConnectorError: "no connection could be made",
    aiohttp.ClientPayloadError: "its answer was cut short or damaged",
    ValueError: "it is not a valid address; in a password, write characters such as / and # as %2F and %23",
}


@dataclass(frozen=True)
class Download:
    body: bytes
    url: str  # after redirects, without secrets
    conditions: Mapping[str, str]  # the headers that ask whether it has changed since


def public_url(url: str) -> str:
    """Without the user, password and query. It cuts at the last "@", since a password may hold a "/"."""
    scheme, _, rest = url.partition("://")
    before, at, after = rest.rpartition("@")
    if at and re.match(r"[^:@/]+(:\d+)?[/?#]", before):  # the "@" belongs to the path or the query
        after = rest
    return f"{scheme}://{re.split('[?#]', after)[0]}"


def download(url: str, conditions: Mapping[str, str], timeout: timedelta) -> Download | None:
    """None if the server says that nothing has changed."""
    failed = f"{public_url(url)} cannot be fetched"
    if not url.lower().startswith(("http://", "https://")):
        raise BroadsheetError(f"{failed}: only http and https are supported")
    try:
        return asyncio.run(_get(url, conditions, timeout.total_seconds()))
    except TimeoutError:
        problem = f"it took more than {timeout.total_seconds():g} s; --timeout allows longer"
    except BroadsheetError as error:
        problem = str(error)
    except (aiohttp.ClientError, ValueError) as error:
        known = (text for kind, text in _FAILURES.items() if isinstance(error, kind))
        problem = next(known, f"the exchange failed ({type(error).__name__})")
    raise BroadsheetError(f"{failed}: {problem}")


async def _get(url: str, conditions: Mapping[str, str], seconds: float) -> Download | None:
    async with (
        asyncio.timeout(seconds),
        aiohttp.ClientSession(headers=_HEADERS, timeout=aiohttp.ClientTimeout(), trust_env=True) as session,
        session.get(url, headers=conditions) as response,
    ):
        if response.status == 304 and conditions:
            return None
        if response.status != 200:
            raise BroadsheetError(f"it answered with HTTP status {response.status}")
        body = bytearray()
        async for piece in response.content.iter_chunked(65_536):  # decompressed a piece at a time
            body += piece
            if len(body) > FEED_BYTES:
                raise BroadsheetError(f"it is larger than {FEED_BYTES >> 20} MiB")
        headers = response.headers
        asking = {ask: headers[name] for name, ask in _CONDITIONS.items() if name in headers}
        return Download(bytes(body), str(response.url.with_user(None).with_query(None)), asking)
