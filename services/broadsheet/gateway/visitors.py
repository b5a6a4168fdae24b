"""Who a request is from. A cookie holds a secret, and the reader's id is a hash of it."""

import hashlib
import re
import secrets
from typing import Annotated

from fastapi import Depends, Request, Response

from broadsheet.client import AsyncClient

COOKIE = "broadsheet_visitor"
_SECRET = re.compile(r"[0-9a-f]{64}")
_COOKIE_SECONDS = 365 * 86_400


def reader_id(secret: str) -> str:
    """No cookie reaches an id of the publisher's own, and no logged id gives away its cookie."""
    return "visitor-" + hashlib.sha256(secret.encode()).hexdigest()[:32]


def issue_cookie(request: Request, response: Response) -> str:
    secret = secrets.token_hex(32)
    # Under Strict, arriving by a link from another site would replace the cookie, and lose the profile.
    response.set_cookie(
        COOKIE, secret, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=request.url.scheme == "https"
    )
    return secret


async def _reader(request: Request, response: Response) -> str:
    secret = request.cookies.get(COOKIE, "")
    return reader_id(secret if _SECRET.fullmatch(secret) else issue_cookie(request, response))


async def _client(request: Request) -> AsyncClient:
    client: AsyncClient = request.state.client
    return client


Reader = Annotated[str, Depends(_reader)]
Broadsheet = Annotated[AsyncClient, Depends(_client)]
