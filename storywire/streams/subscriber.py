"""Events out of Kafka."""

import asyncio
import time
import weakref
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from storywire.errors import BrokerError
from storywire.records.dates import parse_start
from storywire.records.public import Event
from storywire.settings import Settings, settings_from
from storywire.streams.catalogue import ensure_topics, full_name
from storywire.streams.clients import REQUEST_SECONDS, new_consumer
from storywire.streams.filters import EventFilter, Names
from storywire.streams.logs import Logs

_decode = msgspec.json.Decoder(Event).decode
_POLL_SECONDS = 0.1


class EventReader:
    """In a group, an event counts as handled once the next is asked for."""

    def __init__(
        self, settings: Settings, start: str | datetime = "beginning", group: str = ""
    ) -> None:
        moment, topic = parse_start(start), full_name(settings, "events")
        numbers = range(ensure_topics(settings, {"events": settings.partitions})["events"])
        with Logs(settings) as logs:
            self._starts = [
                logs.offset_at(topic, number, moment.timestamp())
                if isinstance(moment, datetime)
                else logs.range_of(topic, number)[moment == "now"]
                for number in numbers
            ]
        options: dict[str, Any] = {"auto.offset.reset": "error"}  # a gap is never silent
        if group:
            options |= {
                "group.id": f"{settings.prefix}.subscribers.{group}",
                "enable.auto.commit": True,
                "enable.auto.offset.store": False,
                "auto.commit.interval.ms": 1000,
                "session.timeout.ms": int(settings.session_seconds * 1000),
                "heartbeat.interval.ms": int(settings.session_seconds * 100),
            }
        self._consumer, self._group = new_consumer(settings, options), group
        self._unhandled: Message | None = None
        self.is_placed = not group
        if group:
            self._consumer.subscribe([topic], on_assign=self._place)
        else:
            self._consumer.assign([TopicPartition(topic, n, self._starts[n]) for n in numbers])

    def poll(self, seconds: float) -> Event | None:
        if self._unhandled is not None and self._group:
            with suppress(KafkaException):  # its partition has gone to another member
                self._consumer.store_offsets(self._unhandled)
        self._unhandled, message = None, self._consumer.poll(seconds)
        if message is None:
            return None
        if error := message.error():
            raise BrokerError(f"Cannot read events: {error.str()}")
        self._unhandled = message
        return _decode(message.value() or b"")

    def close(self) -> None:
        self._consumer.close()

    def _place(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """A new group's start is committed at once, or "now" would move with each restart."""
        places = consumer.committed(partitions, REQUEST_SECONDS) if partitions else []
        if new := [place for place in places if place.offset < 0]:
            for place in new:
                place.offset = self._starts[place.partition]
            consumer.commit(offsets=new, asynchronous=False)
        consumer.assign(places)
        self.is_placed = True


class Subscription(Iterator[Event]):
    """It is closed when it ends, or when nothing refers to it any more."""

    def __init__(
        self, reader: EventReader, chosen: EventFilter, idle_timeout: float | None
    ) -> None:
        self._reader, self._chosen, self._idle_timeout = reader, chosen, idle_timeout
        self._quiet_since: float | None = None
        self.close = weakref.finalize(self, reader.close)

    def __next__(self) -> Event:
        while self.close.alive:
            if event := self.poll():
                return event
        raise StopIteration

    def poll(self) -> Event | None:
        """A chosen event, if one comes within a moment."""
        event, now = self._reader.poll(_POLL_SECONDS), time.monotonic()
        if event or not self._reader.is_placed:
            self._quiet_since = None
        elif self._quiet_since is None:
            self._quiet_since = now
        elif self._idle_timeout is not None and now - self._quiet_since > self._idle_timeout:
            self.close()
        return event if event and self._chosen.passes(event) else None


def subscribe(
    broker: str | None = None,
    *,
    start: str | datetime = "beginning",
    group: str = "",
    types: Names = (),
    desk: str | None = None,
    entities: Names = (),
    topics: Names = (),
    stories: Names = (),
    idle_timeout: float | None = None,
    settings: Settings | None = None,
    **overrides: Any,
) -> Subscription:
    """Committed events, in order within each desk.

    It goes on for ever, or until nothing has come for `idle_timeout` seconds.
    """
    chosen = EventFilter(types, desk, entities, topics, stories)
    settings = settings_from(settings, overrides | ({"broker": broker} if broker else {}))
    return Subscription(EventReader(settings, start, group), chosen, idle_timeout)


async def subscribe_async(broker: str | None = None, **options: Any) -> AsyncGenerator[Event, None]:
    """`subscribe` for `async for`. It connects when the first event is asked for."""
    run, thread = asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1)
    subscription = await run(thread, partial(subscribe, broker, **options))
    try:
        while subscription.close.alive:
            if event := await run(thread, subscription.poll):
                yield event
    finally:
        closed = run(thread, subscription.close)  # after any poll that a cancellation left running
        thread.shutdown(wait=False)
        await asyncio.shield(closed)
