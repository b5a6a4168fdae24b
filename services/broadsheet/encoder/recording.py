"""EventService: checks events and writes them to the events stream."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from broadsheet import limits
from broadsheet.encoder.consumer import Consumer
from broadsheet.encoder.events import check_event, event_entry
from broadsheet.errors import InvalidArgumentError
from broadsheet.rpc.calls import remaining
from broadsheet.rpc.checks import check_count
from broadsheet.streams.interface import Stream
from broadsheet.v1.event_pb2 import Event, RecordEventsRequest, RecordEventsResponse

_PATIENCE = 2.0


class EventServicer:
    def __init__(self, events: Stream, consumer: Consumer) -> None:
        self._events = events
        self._consumer = consumer

    async def record_events(self, request: RecordEventsRequest) -> RecordEventsResponse:
        check_count("events", request.events, limits.EVENTS_PER_BATCH)
        for index, event in enumerate(request.events):
            check_event(f"events[{index}]", event)
            if event.HasField("erasure"):
                raise InvalidArgumentError(
                    f"events[{index}].erasure", "is written by UserService.EraseUser alone"
                )
        await self.record(request.events)
        return RecordEventsResponse()

    async def record(self, events: Sequence[Event]) -> None:
        """Returns once the events are durable and, unless the consumer is stuck or far behind, applied."""
        if events:
            positions = await self._events.append([event_entry(event) for event in events])
            with suppress(TimeoutError):
                async with asyncio.timeout(remaining() / 2):
                    await self._consumer.reach(positions, _PATIENCE)
