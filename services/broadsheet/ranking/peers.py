"""The services that ranking calls, each of which it can do without."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from broadsheet.errors import UnavailableError
from broadsheet.rpc.calls import deadline, remaining
from broadsheet.v1.encoder_pb2 import EncodeUserRequest, EncodeUserResponse
from broadsheet.v1.explanation_pb2 import ExplainPageRequest, ExplainPageResponse
from broadsheet.v1.retrieval_pb2 import RetrieveRequest, RetrieveResponse

Request = TypeVar("Request")
Response = TypeVar("Response")

_SHARE = 0.35  # of the time left, so that all three can hang and the page still be on time
_LONGEST_WAIT = 1.0


@dataclass(frozen=True)
class Peers:
    """Each is a servicer's own method, or a gRPC call to it."""

    encoder: Callable[[EncodeUserRequest], Awaitable[EncodeUserResponse]]
    retrieval: Callable[[RetrieveRequest], Awaitable[RetrieveResponse]]
    explanation: Callable[[ExplainPageRequest], Awaitable[ExplainPageResponse]]


async def ask(peer: Callable[[Request], Awaitable[Response]], request: Request) -> Response | None:
    """None if the peer is away or too slow."""
    allowed = min(remaining() * _SHARE, _LONGEST_WAIT)
    outer = deadline.set(time.monotonic() + allowed)
    try:
        async with asyncio.timeout(allowed):
            return await peer(request)
    except (UnavailableError, TimeoutError):
        return None
    finally:
        deadline.reset(outer)
