"""Writes served pages to their stream, off the request path."""

import asyncio

from broadsheet import counters
from broadsheet.errors import UnavailableError
from broadsheet.streams.interface import Stream
from broadsheet.v1.storage_pb2 import ServedPage

_FLUSH_SECONDS = 0.2
_PAGES_PER_APPEND = 1_000
_MAX_BYTES = 64 * 1024 * 1024  # held while the stream is away


class ServedLog:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._entries: list[tuple[bytes, bytes]] = []
        self._bytes = 0
        self._flushing = asyncio.Lock()

    def add(self, page: ServedPage) -> None:
        if self._bytes < _MAX_BYTES:
            self._entries.append((page.user_id.encode(), value := page.SerializeToString()))
            self._bytes += len(value)
        else:
            counters.PAGES_NOT_LOGGED.inc()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """Pages that cannot be written stay for the next flush."""
        async with self._flushing:
            while batch := self._entries[:_PAGES_PER_APPEND]:
                try:
                    await self._stream.append(batch)
                except UnavailableError:
                    return
                del self._entries[: len(batch)]
                self._bytes -= sum(len(value) for _, value in batch)
                if len(batch) < _PAGES_PER_APPEND:
                    return
