"""Kafka clients, all made from one set of settings."""

import logging
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from storywire.errors import BrokerError
from storywire.settings import Settings

# Room for an article of the largest size with its terms, or for a rejected record in base64.
MAX_MESSAGE_BYTES = 8_000_000

# librdkafka logs every failed attempt to connect; we report the outcome instead.
_log = logging.getLogger("storywire.librdkafka")
_log.addHandler(logging.NullHandler())
_log.propagate = False


def _common(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.broker,
        "client.id": settings.prefix,
        "allow.auto.create.topics": False,  # they would get the broker's retention, not ours
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "logger": _log,
    }


def connect(settings: Settings) -> tuple[AdminClient, ClusterMetadata]:
    admin = AdminClient(_common(settings))
    try:
        return admin, admin.list_topics(timeout=settings.connect_seconds)
    except KafkaException:
        raise BrokerError(
            f"No Kafka broker answers at {settings.broker}. "
            "Check the address, or start one with `storywire up`."
        ) from None


def new_producer(settings: Settings, extra: dict[str, Any]) -> Producer:
    return Producer(
        _common(settings)
        | {
            "enable.idempotence": True,
            "compression.type": "lz4",
            "partitioner": "murmur2_random",  # as Java clients do, so that keys agree
            "message.max.bytes": MAX_MESSAGE_BYTES,
        }
        | extra
    )


def new_consumer(settings: Settings, extra: dict[str, Any]) -> Consumer:
    """For use with `assign`: it joins no group and commits nothing."""
    return Consumer(
        _common(settings)
        | {
            "group.id": f"{settings.prefix}.reader",
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": 100,
        }
        | extra
    )
