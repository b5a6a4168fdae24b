"""Appends records to Kafka, and returns only once the brokers have them."""

import asyncio
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer

from broadsheet.errors import UnavailableError
from broadsheet.streams.interface import Entry, Positions
from broadsheet.streams.kafka.connection import MAX_RECORD_BYTES, reaching_kafka

_DELIVERY_MS = 3_500
_RETRY_SECONDS = 0.1
_THREADS = 32


class _Producer(KafkaProducer):  # type: ignore[misc]
    def flush(self, timeout: float | None = None) -> None:
        """Every write waits for its own records. `close` would flush first, and with the brokers away fail
        to close at all, leaving the finalizer to block whichever thread collects the producer."""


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
        self._producer: _Producer | None = None
        self._reconnecting = False
        self._closed = threading.Event()

    async def append(self, topic: str, entries: Sequence[tuple[int, Entry]]) -> Positions:
        """Each entry comes with its partition."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._append, topic, entries)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown()
        if self._producer:
            self._producer.close(timeout=0)

    def _append(self, topic: str, entries: Sequence[tuple[int, Entry]]) -> Positions:
        if self._reconnecting:
            raise UnavailableError("Kafka cannot be used: a write has failed, and it is not back yet")
        with self._lock, reaching_kafka():
            producer = self._producer = self._producer or _Producer(**self._options)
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
            with self._lock:
                if producer is self._producer and not self._reconnecting:
                    self._reconnecting = True
                    threading.Thread(target=self._replace, args=(producer,), daemon=True).start()
            raise

    def _replace(self, failed: _Producer) -> None:
        """Meanwhile, writes are refused at once."""
        failed.close(timeout=0)
        while self._reconnecting and not self._closed.wait(_RETRY_SECONDS):
            with suppress(UnavailableError), reaching_kafka():
                self._producer = _Producer(**self._options)
                self._reconnecting = False
