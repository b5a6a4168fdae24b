"""Looks a key's records up by their time, which is all that Kafka indexes."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition

from broadsheet.errors import UnavailableError
from broadsheet.streams.interface import Record
from broadsheet.streams.kafka.connection import reaching_kafka
from broadsheet.streams.kafka.cursor import open_consumer

_SCANNED = 5_000
_SECONDS = 3.0


class Finder:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._consumer: Any = None
        self._lock = threading.Lock()

    def find(self, topic: str, partition: int, key: bytes, since: float) -> list[Record]:
        deadline, place, found = time.monotonic() + _SECONDS, TopicPartition(topic, partition), list[Record]()
        with self._lock, reaching_kafka():
            consumer = self._consumer = self._consumer or open_consumer(self._options, wait_ms=10)
            consumer.assign([place])
            first = consumer.offsets_for_times({place: round(1_000 * since)}, timeout_ms=1_000 * _SECONDS)[
                place
            ]
            if first is None:
                return found
            end = min(
                consumer.end_offsets([place], timeout_ms=1_000 * _SECONDS)[place], first.offset + _SCANNED
            )
            consumer.seek(place, reached := first.offset)
            while reached < end:
                if time.monotonic() > deadline:
                    raise UnavailableError("Kafka cannot be used: it is too slow")
                for record in consumer.poll(100).get(place, ()):
                    reached = record.offset + 1
                    if (record.key or b"") == key:
                        found.append(
                            Record(partition, record.offset, record.timestamp / 1_000, key, record.value)
                        )
        return found

    def close(self) -> None:
        if self._consumer:
            self._consumer.close(timeout_ms=1_000)
