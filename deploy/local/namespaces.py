"""Throwaway namespaces on the local cluster, for tests and benchmarks."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager

from kafka import KafkaAdminClient
from valkey import Valkey

KAFKA = "127.0.0.1:9092"
VALKEY = "valkey://127.0.0.1:6379"


@contextmanager
def scratch_namespace() -> Iterator[dict[str, str]]:
    """Yields the settings for a new namespace, and deletes its topics and keys afterwards."""
    namespace = f"scratch-{uuid.uuid4().hex[:12]}"
    try:
        yield {"kafka": KAFKA, "valkey": VALKEY, "namespace": namespace}
    finally:
        with closing(KafkaAdminClient(bootstrap_servers=KAFKA)) as admin, Valkey.from_url(VALKEY) as valkey:
            if topics := [topic for topic in admin.list_topics() if topic.startswith(namespace)]:
                admin.delete_topics(topics)
            if keys := list(valkey.scan_iter(f"{namespace}:*", count=10_000)):
                valkey.delete(*keys)
