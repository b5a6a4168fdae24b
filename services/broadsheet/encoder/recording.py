"""EventService: checks events and writes them to the events stream."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from broadsheet import limits
from broadsheet.encoder.consumer import Consumer
from broadsheet.encoder.events import check_event, event_entry, is_erased
from broadsheet.errors import InvalidArgumentError
from broadsheet.readers.erasures import Erasures
from broadsheet.rpc.calls import remaining
from broadsheet.rpc.checks import check_count
from broadsheet.streams.interface import Positions, Stream
from broadsheet.v1.event_pb2 import Event, RecordEventsRequest, RecordEventsResponse

_PATIENCE = 2.0


class EventServicer:
    def __init__(self, events: Stream, consumer: Consumer, erasures: Erasures) -> None:
        self._events = events
        self._consumer = consumer
        self._erasures = erasures

    async def record_events(self, request: RecordEventsRequest) -> RecordEventsResponse:
        check_count("events", request.events, limits.EVENTS_PER_BATCH)
        for index, event in enumerate(request.events):
            check_event(f"events[{index}]", event)
            if (kind := event.WhichOneof("kind")) not in ("click", "impression"):
                raise InvalidArgumentError(f"events[{index}].{kind}", "is written by UserService alone")
        await self.record([event for event in request.events if not is_erased(event, self._erasures)])
        return RecordEventsResponse()

    async def record(self, events: Sequence[Event]) -> None:
        """Returns once the events are durable and, unless the consumer is stuck or far behind, applied."""
        if events:
            await self._reach(await self._events.append([event_entry(event) for event in events]))

    async def settle(self) -> None:
        """Waits likewise for all that the stream holds, such as what a merge has passed on."""
        await self._reach(await self._events.end())

    async def _reach(self, positions: Positions) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(remaining() / 2):
                await self._consumer.reach(positions, _PATIENCE)
