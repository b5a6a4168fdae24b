"""The `Streams` interface on Kafka."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.partitioner import murmur2

from broadsheet.errors import BroadsheetError, UnavailableError
from broadsheet.settings import Settings
from broadsheet.streams.interface import Entry, Positions, Record, StreamSpec
from broadsheet.streams.kafka.connection import client_options, reaching_kafka
from broadsheet.streams.kafka.cursor import KafkaCursor, open_consumer
from broadsheet.streams.kafka.finder import Finder
from broadsheet.streams.kafka.topics import ensure_topic, partition_count, topic_name
from broadsheet.streams.kafka.writer import Writer

_END_SECONDS = 3.0


class KafkaStreams:
    def __init__(self, settings: Settings) -> None:
        self.options = client_options(settings)
        self.writer = Writer(self.options)
        self.finder = Finder(self.options)
        self._settings = settings
        self._streams: dict[StreamSpec, KafkaStream] = {}
        self._surveyor: Any = None  # a consumer that only asks where topics end
        self._surveying = threading.Lock()

    async def open(self, spec: StreamSpec) -> "KafkaStream":
        if spec not in self._streams:
            await asyncio.to_thread(self._ensure, spec)
            settings = self._settings
            self._streams[spec] = KafkaStream(
                self, topic_name(settings, spec), partition_count(settings, spec)
            )
        return self._streams[spec]

    async def trim(self) -> None:
        """The brokers see to it."""

    async def close(self) -> None:
        await asyncio.to_thread(self.writer.close)
        await asyncio.to_thread(self.finder.close)
        if self._surveyor:
            await asyncio.to_thread(self._surveyor.close, timeout_ms=1_000)

    def end_offsets(self, topic: str, partitions: int) -> Positions:
        if not self._surveying.acquire(timeout=_END_SECONDS):
            raise UnavailableError("Kafka cannot be used: it does not answer")
        try:
            with reaching_kafka():
                self._surveyor = self._surveyor or open_consumer(self.options)
                wanted = [TopicPartition(topic, number) for number in range(partitions)]
                ends = self._surveyor.end_offsets(wanted, timeout_ms=1_000 * _END_SECONDS)
        finally:
            self._surveying.release()
        return {partition.partition: offset for partition, offset in ends.items()}

    def _ensure(self, spec: StreamSpec) -> None:
        try:
            with reaching_kafka(), closing(KafkaAdminClient(**self.options)) as admin:
                ensure_topic(admin, self._settings, spec)
        except UnavailableError as error:
            advice = f"check the address {self._settings.kafka}, TLS and credentials"
            raise BroadsheetError(f"{error}; {advice}") from error


@lru_cache(maxsize=65_536)
def _hash(key: bytes) -> int:
    """As Kafka's Java producer has it."""
    return int(murmur2(key)) & 0x7FFFFFFF


class KafkaStream:
    def __init__(self, streams: KafkaStreams, topic: str, partitions: int) -> None:
        self._streams = streams
        self._topic = topic
        self._partitions = partitions

    def partition_of(self, key: bytes) -> int:
        return _hash(key) % self._partitions if self._partitions > 1 else 0

    async def append(self, entries: Sequence[Entry]) -> Positions:
        return await self._streams.writer.append(
            self._topic, [(self.partition_of(entry[0]), entry) for entry in entries]
        )

    async def find(self, key: bytes, since: float) -> list[Record]:
        return await asyncio.to_thread(
            self._streams.finder.find, self._topic, self.partition_of(key), key, since
        )

    async def purge(self, keys: Sequence[bytes]) -> None:
        """Records stay until retention or compaction takes them."""

    async def end(self) -> Positions:
        return await asyncio.to_thread(self._streams.end_offsets, self._topic, self._partitions)

    async def cursor(self, *, shared: bool = False) -> KafkaCursor:
        group = f"{self._topic}.encoders" if shared else None
        return await asyncio.to_thread(
            KafkaCursor, self._streams.options, self._topic, self._partitions, group
        )
