"""Creates a stream's topic, or checks that the existing one is safe to use."""

from contextlib import suppress
from typing import Any

from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import TopicAlreadyExistsError

from broadsheet.errors import BroadsheetError
from broadsheet.settings import Settings
from broadsheet.streams.interface import EVENTS, StreamSpec
from broadsheet.streams.kafka.connection import MAX_RECORD_BYTES

_HOUR_MS = 3_600_000


def topic_name(settings: Settings, spec: StreamSpec) -> str:
    return f"{settings.namespace}.{spec.name}"


def partition_count(settings: Settings, spec: StreamSpec) -> int:
    return settings.event_partitions if spec == EVENTS else 1


def ensure_topic(admin: Any, settings: Settings, spec: StreamSpec) -> None:
    name, partitions, required = (
        topic_name(settings, spec),
        partition_count(settings, spec),
        _required(settings, spec),
    )
    if name not in admin.list_topics():
        replicas = min(3, len(admin.describe_cluster()["brokers"]))
        configs = required | _advisable(spec) | {"min.insync.replicas": str(max(replicas - 1, 1))}
        with suppress(TopicAlreadyExistsError):  # another replica is starting too
            admin.create_topics(
                {name: {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}}
            )
    admin.wait_for_topics([name])

    [description] = admin.describe_topics([name])
    if (found := len(description["partitions"])) != partitions:
        advice = f"; set event_partitions to {found}" if spec == EVENTS else ""
        raise BroadsheetError(f"Kafka topic {name} has {found} partitions, not {partitions}{advice}")
    resource = ConfigResource(ConfigResourceType.TOPIC, name)
    configs = admin.describe_configs([resource], config_filter="all")["topic"][name]
    if int(configs["max.message.bytes"]["value"]) < MAX_RECORD_BYTES:
        required["max.message.bytes"] = str(MAX_RECORD_BYTES)
    for key, value in required.items():
        if (found := configs[key]["value"]) != value:
            advice = ", or set retention_days to match" if key == "retention.ms" else ""
            raise BroadsheetError(f"Kafka topic {name} has {key}={found}; change it to {value}{advice}")


def _required(settings: Settings, spec: StreamSpec) -> dict[str, str]:
    if spec.compacted:
        return {"cleanup.policy": "compact"}
    required = {
        "cleanup.policy": "delete",
        "retention.ms": str(round(settings.retention_days * 24 * _HOUR_MS)),
    }
    # An event's time of arrival caps its own, so it must come from the broker and not from the gateway.
    return required | ({"message.timestamp.type": "LogAppendTime"} if spec == EVENTS else {})


def _advisable(spec: StreamSpec) -> dict[str, str]:
    """Kafka compacts and deletes only closed segments. Small ones keep a new replica's reading short."""
    configs = {"max.message.bytes": str(MAX_RECORD_BYTES), "segment.ms": str(_HOUR_MS)}
    if spec.compacted:
        configs |= {"segment.bytes": str(4 * MAX_RECORD_BYTES), "min.cleanable.dirty.ratio": "0.2"}
    return configs
