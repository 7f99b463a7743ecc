"""Events out of Kafka."""

import time
from collections.abc import Collection, Generator
from contextlib import closing
from typing import Any, Literal, get_args

import msgspec
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from storywire.errors import BrokerError, StorywireError
from storywire.records.public import Event, EventType
from storywire.settings import Settings, settings_from
from storywire.streams.catalogue import ensure_topics, full_name
from storywire.streams.clients import new_consumer

_decode = msgspec.json.Decoder(Event).decode


class EventReader:
    def __init__(self, settings: Settings, from_now: bool = False) -> None:
        count = ensure_topics(settings, {"events": settings.partitions})["events"]
        consumer = self._consumer = new_consumer(settings, {"auto.offset.reset": "error"})
        topic = full_name(settings, "events")
        partitions = [TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(count)]
        for partition in partitions if from_now else ():
            partition.offset = consumer.get_watermark_offsets(partition)[1]
        consumer.assign(partitions)

    def poll(self, seconds: float) -> Event | None:
        message = self._consumer.poll(seconds)
        if message is None:
            return None
        if error := message.error():
            raise BrokerError(f"Cannot read events: {error.str()}")
        return _decode(message.value() or b"")

    def close(self) -> None:
        self._consumer.close()


def subscribe(
    broker: str | None = None,
    *,
    start: Literal["beginning", "now"] = "beginning",
    types: Collection[str] = (),
    desk: str | None = None,
    idle_timeout: float | None = None,
    settings: Settings | None = None,
    **overrides: Any,
) -> Generator[Event, None, None]:
    """Committed events, in order within each desk.

    It goes on for ever, or until nothing has come for `idle_timeout` seconds.
    """
    settings = settings_from(settings, overrides | ({"broker": broker} if broker else {}))
    types = {types} if isinstance(types, str) else set(types)
    if unknown := types - set(get_args(EventType)):
        known = ", ".join(get_args(EventType))
        raise StorywireError(f"There is no event type '{min(unknown)}'. The types are {known}.")
    if start not in ("beginning", "now"):
        raise StorywireError(f"Start from 'beginning' or 'now', not '{start}'.")
    return _events(EventReader(settings, start == "now"), types, desk, idle_timeout)


def _events(
    reader: EventReader, types: Collection[str], desk: str | None, idle_timeout: float | None
) -> Generator[Event, None, None]:
    with closing(reader):
        heard = time.monotonic()
        while idle_timeout is None or time.monotonic() - heard <= idle_timeout:
            if event := reader.poll(0.1):
                if (not types or event.type in types) and desk in (None, event.desk):
                    yield event
                heard = time.monotonic()
