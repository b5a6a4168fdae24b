"""Appends records to Kafka, and returns only once the brokers have them."""

import asyncio
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError

from broadsheet.errors import UnavailableError
from broadsheet.streams.interface import Entry, Positions
from broadsheet.streams.kafka.connection import MAX_RECORD_BYTES, reaching_kafka

_DELIVERY_MS = 3_500
_REST_SECONDS = 0.5
_THREADS = 32


class Writer:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = {
            **options,
            "enable_idempotence": True,
            "acks": "all",
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "batch_size": 128 * 1024,
            "max_request_size": MAX_RECORD_BYTES,
            "max_block_ms": _DELIVERY_MS,
            "request_timeout_ms": _DELIVERY_MS - 500,
            "delivery_timeout_ms": _DELIVERY_MS,
        }
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="kafka-writer")
        self._lock = threading.Lock()
        self._producer: Any = None
        self._resting_until = 0.0

    async def append(self, topic: str, entries: Sequence[tuple[int, Entry]]) -> Positions:
        """Each entry comes with its partition."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._append, topic, entries)

    def close(self) -> None:
        self._threads.shutdown()
        self._discard(self._producer)

    def _append(self, topic: str, entries: Sequence[tuple[int, Entry]]) -> Positions:
        producer = self._connect()
        try:
            with reaching_kafka():
                sent = [
                    producer.send(topic, value, key, partition=partition)
                    for partition, (key, value) in entries
                ]
                deadline = time.monotonic() + _DELIVERY_MS / 1_000
                stored = (future.get(max(deadline - time.monotonic(), 0)) for future in sent)
                return {record.partition: record.offset + 1 for record in stored}
        except UnavailableError:
            # A failed batch leaves a gap in an idempotent producer's sequence, so it is replaced.
            self._discard(producer)
            raise

    def _connect(self) -> Any:
        if producer := self._producer:
            return producer
        # After a failure one write at a time tries again, and the others are refused at once.
        if time.monotonic() < self._resting_until or not self._lock.acquire(blocking=not self._resting_until):
            raise UnavailableError("Kafka cannot be used: the last write failed a moment ago")
        try:
            with reaching_kafka():
                self._producer = self._producer or KafkaProducer(**self._options)
            return self._producer
        except UnavailableError:
            self._resting_until = time.monotonic() + _REST_SECONDS
            raise
        finally:
            self._lock.release()

    def _discard(self, producer: Any) -> None:
        with self._lock:
            if producer is None or producer is not self._producer:
                return
            self._producer, self._resting_until = None, time.monotonic() + _REST_SECONDS
        with suppress(KafkaError):
            producer.close(timeout=0)
