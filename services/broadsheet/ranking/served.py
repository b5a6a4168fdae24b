"""Writes served pages to their stream, off the request path."""

import asyncio
import logging

from broadsheet.errors import UnavailableError
from broadsheet.streams.interface import Entry, Stream
from broadsheet.v1.storage_pb2 import ServedPage

_FLUSH_SECONDS = 0.2
_MAX_BYTES = 64 * 1024 * 1024  # held while the stream is away

log = logging.getLogger(__name__)


class ServedLog:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._entries: list[Entry] = []
        self._bytes = 0
        self._dropped = 0
        self._flushing = asyncio.Lock()

    def add(self, page: ServedPage) -> None:
        if self._bytes < _MAX_BYTES:
            self._entries.append((page.user_id.encode(), value := page.SerializeToString()))
            self._bytes += len(value)
        else:
            self._dropped += 1

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """Pages that cannot be written stay for the next flush."""
        async with self._flushing:
            if self._dropped:
                log.warning("%d served pages were not logged: their stream is not keeping up", self._dropped)
                self._dropped = 0
            if not (count := len(self._entries)):
                return
            size = self._bytes
            try:
                await self._stream.append(self._entries[:count])
            except UnavailableError:
                return
            del self._entries[:count]
            self._bytes -= size
