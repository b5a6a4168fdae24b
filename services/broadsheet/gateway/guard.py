"""Refuses requests that another site could have caused, bounds bodies, and sets every response's policy."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from broadsheet.gateway.faults import fault

BODY_BYTES = 64 * 1024

_POLICY = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    """`hosts` are the names that the Host header may hold, or None for any."""

    app: ASGIApp
    hosts: Collection[str] | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-store" if scope["path"].startswith("/api/") else "no-cache"
                MutableHeaders(scope=message).update(_POLICY | {"cache-control": caching})
            await send(message)

        if refusal := self._refusal(scope["method"], Headers(scope=scope)):
            return await refusal(scope, receive, send_with_policy)
        body = await _bounded_body(receive)
        if body is None:
            refusal = fault(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the body is over {BODY_BYTES:,} bytes")
            return await refusal(scope, receive, send_with_policy)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, receive_again, send_with_policy)

    def _refusal(self, method: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        # A site that points its own name at 127.0.0.1 is same-origin with the gateway, but sends that name.
        if self.hosts is not None and re.sub(r":\d+$", "", host) not in self.hosts:
            return fault(HTTPStatus.MISDIRECTED_REQUEST, "unknown host name; add it with --public-host")
        if method in ("GET", "HEAD"):
            return None
        # Browsers send these headers, and a caller that sends neither holds nobody else's cookie.
        own = (None, f"http://{host}", f"https://{host}")
        if headers.get("origin") not in own or headers.get("sec-fetch-site") not in (None, "same-origin"):
            return fault(HTTPStatus.FORBIDDEN, "the request must come from this site")
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return fault(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json")
        return None


async def _bounded_body(receive: Receive) -> bytes | None:
    """Counts what arrives, since a chunked body declares no length."""
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > BODY_BYTES:
            return None
        if not message.get("more_body"):
            return bytes(body)
