"""Builds one server process out of the services that it is to run."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from random import Random
from typing import Any

import grpc
from google.protobuf.descriptor import FileDescriptor, ServiceDescriptor

from broadsheet.bundle.manifest import Bundle, Release
from broadsheet.bundle.runtime import Device
from broadsheet.catalog.records import FORMAT_ENTRY, FORMAT_VERSION
from broadsheet.cli.backends import open_store, open_streams
from broadsheet.client.channel import OPTIONS, target
from broadsheet.encoder.articles import CatalogServicer
from broadsheet.encoder.consumer import Consumer, EventStreams
from broadsheet.encoder.editors import EditorServicer
from broadsheet.encoder.encoding import EncoderServicer
from broadsheet.encoder.erasing import Eraser
from broadsheet.encoder.long_term import load_long_term
from broadsheet.encoder.recording import EventServicer
from broadsheet.encoder.store import UserStore
from broadsheet.encoder.users import UserServicer
from broadsheet.errors import BroadsheetError, UnavailableError
from broadsheet.explanation.phrases import Phrasebook
from broadsheet.explanation.servicer import ExplanationServicer
from broadsheet.ranking.peers import Peer, Peers
from broadsheet.ranking.ranker import Ranker
from broadsheet.ranking.served import ServedLog
from broadsheet.ranking.servicer import RankServicer
from broadsheet.replica import Replica
from broadsheet.retrieval.servicer import RetrievalServicer
from broadsheet.rpc.calls import KEEPALIVE, remote
from broadsheet.rpc.server import Server
from broadsheet.settings import Settings
from broadsheet.streams.interface import CATALOG, CHOICES, COUNTS, DEAD_LETTERS, EVENTS, SERVED, Streams
from broadsheet.v1 import (
    catalog_pb2,
    editor_pb2,
    encoder_pb2,
    event_pb2,
    explanation_pb2,
    rank_pb2,
    retrieval_pb2,
    user_pb2,
)

FOLLOWS = {
    "encoder": (CATALOG, CHOICES),
    "retrieval": (CATALOG, COUNTS),
    "explanation": (CATALOG, CHOICES),
    "ranking": (CATALOG, COUNTS, CHOICES),
}
"""The services in the order in which they start, each with the streams that it holds in memory."""

_FORWARDED = {"encoder": (catalog_pb2, editor_pb2, event_pb2, user_pb2), "explanation": (explanation_pb2,)}
_TRIM_SECONDS = 60.0


@asynccontextmanager
async def running_node(
    settings: Settings, services: Collection[str], device: Device, clock: Callable[[], float] = time.time
) -> AsyncIterator[str]:
    """Yields the address once the node has caught up and answers. Leaving drains it."""
    async with AsyncExitStack() as resources:
        node = _Node(settings, device, clock, resources)
        try:
            async with asyncio.TaskGroup() as group:
                node.group = group
                await node.start(services)
                yield node.server.address
                await node.stop()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


def _service(file: FileDescriptor) -> ServiceDescriptor:
    [service] = file.services_by_name.values()
    return service


class _Node:
    group: asyncio.TaskGroup
    _streams: Streams

    def __init__(
        self, settings: Settings, device: Device, clock: Callable[[], float], resources: AsyncExitStack
    ) -> None:
        self._settings = settings
        self._device = device
        self._clock = clock
        self._resources = resources
        self._release = Release(Bundle(settings.bundle), Bundle(settings.retrieval_bundle or settings.bundle))
        self._replica = Replica(self._release)
        self._tasks: list[asyncio.Task[None]] = []
        self._local: dict[str, Any] = {}  # the peers that ranking can call directly
        self._served: ServedLog | None = None
        self.server = Server(settings.host, settings.port)

    async def start(self, services: Collection[str]) -> None:
        if "encoder" in services:
            store = await open_store(self._settings)  # first, since it is what finds the state in use
            self._resources.push_async_callback(store.close)
        self._streams = await open_streams(self._settings, self._clock)
        self._resources.push_async_callback(self._streams.close)
        await self._replica.follow(
            self._streams, {spec for name in services for spec in FOLLOWS[name]}, self._spawn
        )
        if "encoder" in services:
            await self._add_encoder(store)
        if "retrieval" in services:
            await self._add_retrieval()
        if "explanation" in services:
            served, phrasebook = await self._streams.open(SERVED), Phrasebook(self._settings.wording)
            servicer = ExplanationServicer(
                self._release.ranking, self._replica, served, phrasebook, self._clock
            )
            self.server.add(_service(explanation_pb2.DESCRIPTOR), servicer)
            self._local["explanation"] = servicer.explain_page
        if "ranking" in services:
            await self._add_ranking()
        await self.server.start()

    async def stop(self) -> None:
        await self.server.drain()
        if self._served:
            await self._served.flush()
        for task in self._tasks:
            task.cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Background work. If it fails the node stops, rather than serving state that has gone stale."""
        self._tasks.append(self.group.create_task(work))

    async def _add_encoder(self, store: UserStore) -> None:
        catalog = CatalogServicer(self._release, self._device, self._replica, self._clock)
        await catalog.backfill()
        await load_long_term(self._release, store, self._replica.choices.erasures)
        streams = EventStreams(*[await self._streams.open(spec) for spec in (EVENTS, COUNTS, DEAD_LETTERS)])
        consumer = Consumer(
            streams, await streams.events.cursor(shared=True), store, self._replica, self._clock
        )
        self._spawn(consumer.run())
        await consumer.catch_up()
        events = EventServicer(streams.events, consumer, self._replica.choices.erasures)
        logs = streams.events, streams.dead_letters, await self._streams.open(SERVED)
        eraser = Eraser(store, self._replica, events, logs, self._clock)
        if self._replica.catalog.format_version < FORMAT_VERSION:
            await eraser.mark_format_1()
            await self._replica.followers[CATALOG.name].append([FORMAT_ENTRY])
        self._spawn(self._keep_trimming(catalog, eraser))
        encoder = EncoderServicer(self._release, store, self._replica)
        self.server.add(_service(editor_pb2.DESCRIPTOR), EditorServicer(self._replica, self._clock))
        self.server.add(_service(catalog_pb2.DESCRIPTOR), catalog)
        self.server.add(_service(event_pb2.DESCRIPTOR), events)
        self.server.add(
            _service(user_pb2.DESCRIPTOR), UserServicer(store, self._replica, events, eraser, self._clock)
        )
        self.server.add(_service(encoder_pb2.DESCRIPTOR), encoder)
        self._local["encoder"] = encoder.encode_user

    async def _keep_trimming(self, catalog: CatalogServicer, eraser: Eraser) -> None:
        swept = False
        while True:
            with suppress(UnavailableError):
                if not swept:
                    await eraser.sweep()
                    swept = True
                await self._streams.trim()
                await catalog.tidy()
            await asyncio.sleep(_TRIM_SECONDS)

    async def _add_retrieval(self) -> None:
        servicer = RetrievalServicer(self._replica, self._device, self._clock)
        await servicer.refresh_index()
        self._spawn(servicer.keep_index_fresh())
        self.server.add(_service(retrieval_pb2.DESCRIPTOR), servicer)
        self._local["retrieval"] = servicer.retrieve

    async def _add_ranking(self) -> None:
        files = {"encoder": encoder_pb2, "retrieval": retrieval_pb2, "explanation": explanation_pb2}
        peers = {
            name: Peer(name, self._local.get(name) or self._connect(name, file.DESCRIPTOR))
            for name, file in files.items()
        }
        self._served = ServedLog(await self._streams.open(SERVED), self._replica.choices.erasures)
        self._spawn(self._served.run())
        ranker = Ranker(
            self._release, self._device, self._replica, Peers(**peers), self._settings, self._clock, Random()
        )
        self.server.add(
            _service(rank_pb2.DESCRIPTOR), RankServicer(ranker, self._replica, self._served, self._clock)
        )

    def _connect(self, name: str, file: FileDescriptor) -> Any:
        if not (address := getattr(self._settings, f"{name}_address")):
            raise BroadsheetError(f"ranking alone needs --{name}-address")
        channel = grpc.aio.insecure_channel(target(address), (*OPTIONS, *KEEPALIVE))
        channel.get_state(try_to_connect=True)
        self._resources.push_async_callback(channel.close, None)
        for public in _FORWARDED.get(name, ()):
            self.server.forward(_service(public.DESCRIPTOR), channel)
        return remote(channel, _service(file).methods[0])
