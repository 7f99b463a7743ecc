"""Kafka clients, all made from one set of settings."""

import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from storywire.errors import BrokerAwayError, BrokerError
from storywire.settings import Settings
from storywire.streams.security import for_librdkafka

# Room for an article of the largest size with its terms, or for a rejected record in base64.
MAX_MESSAGE_BYTES = 8_000_000
REQUEST_SECONDS = 30

# librdkafka logs every failed attempt to connect; we report the outcome instead.
_log = logging.getLogger("storywire.librdkafka")
_log.addHandler(logging.NullHandler())
_log.propagate = False

Answer = TypeVar("Answer")

_LEADERLESS = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_PARTITION,
)
_REFUSALS = {
    KafkaError._AUTHENTICATION: "refused the login. Check the sasl_ settings",
    KafkaError._SSL: "failed the TLS handshake. Check the tls settings",
}


def _common(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.broker,
        "client.id": settings.prefix,
        "allow.auto.create.topics": False,  # they would get the broker's retention, not ours
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 1000,
        "logger": _log,
    } | for_librdkafka(settings)


def connect(settings: Settings) -> tuple[AdminClient, ClusterMetadata]:
    errors: list[KafkaError] = []
    try:
        admin = AdminClient(dict[str, Any](_common(settings), error_cb=errors.append))
    except KafkaException as error:
        raise BrokerError(f"Cannot use these Kafka settings: {error.args[0].str()}") from None
    try:
        return admin, admin.list_topics(timeout=settings.connect_seconds)
    except KafkaException:
        admin.poll(0)
    for failure in errors:
        if advice := _REFUSALS.get(failure.code()):
            raise BrokerError(f"Kafka at {settings.broker} {advice}. ({failure.str()})")
    if _is_listening(settings.broker.split(",")[0].strip()):
        advice = "Something is listening there, so it may need other tls or sasl_ settings."
    else:
        advice = "Check the address, or start one with `storywire up`."
    raise BrokerAwayError(f"No Kafka broker answers at {settings.broker}. {advice}")


def _is_listening(address: str) -> bool:
    """librdkafka does not report a broker that hangs up on the wrong protocol."""
    with suppress(OSError, ValueError):
        parts = urlsplit(f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 9092), 0.5).close()
        return True
    return False


def once_led(request: Callable[[], Answer]) -> Answer:
    """A partition has no leader for a moment when it is new, and when its broker fails."""
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        try:
            return request()
        except KafkaException as error:
            if error.args[0].code() not in _LEADERLESS or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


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
    """For use with `assign`: it joins no group and commits nothing, unless `extra` says so."""
    return Consumer(
        _common(settings)
        | {
            "group.id": f"{settings.prefix}.subscribers",
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": 100,
        }
        | extra
    )
