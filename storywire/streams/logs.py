"""Reading a topic's committed records up to its present end."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Self

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from storywire.settings import Settings
from storywire.streams.clients import REQUEST_SECONDS, new_consumer, once_led

_SETTLING_SECONDS = 90  # for a dead producer's transaction to be aborted


class Logs:
    """Methods raise `KafkaException` when the broker does not answer."""

    def __init__(self, settings: Settings) -> None:
        extra = {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
        self._committed = new_consumer(settings, extra | {"auto.offset.reset": "earliest"})
        self._raw = new_consumer(settings, {"isolation.level": "read_uncommitted"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._committed.close()
        self._raw.close()

    def range_of(self, topic: str, partition: int) -> tuple[int, int]:
        """The first offset and the end, open transactions included."""
        place = TopicPartition(topic, partition)
        return once_led(lambda: self._raw.get_watermark_offsets(place, REQUEST_SECONDS))

    def offset_at(self, topic: str, partition: int, moment: float) -> int:
        """Of the first record that Kafka stamped at this time or later; else the end."""
        end = self.range_of(topic, partition)[1]
        asked = TopicPartition(topic, partition, max(int(moment * 1000), 0))
        found = once_led(lambda: self._raw.offsets_for_times([asked], REQUEST_SECONDS))[0].offset
        return found if found >= 0 else end

    def settle(self, topic: str, partition: int) -> None:
        """Wait until every transaction that has written here is marked committed or aborted."""
        written, deadline = self.range_of(topic, partition)[1], time.monotonic() + _SETTLING_SECONDS
        place = TopicPartition(topic, partition)
        stable = partial(self._committed.get_watermark_offsets, place, REQUEST_SECONDS)
        while once_led(stable)[1] < written:
            if time.monotonic() > deadline:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            time.sleep(0.05)

    def records(self, topic: str, partition: int, start: int = 0) -> Generator[Message, None, None]:
        low, end = self.range_of(topic, partition)
        if max(start, low) >= end:
            return
        self._committed.assign([TopicPartition(topic, partition, max(start, low))])
        while (message := self._committed.poll(REQUEST_SECONDS)) is not None:
            error = message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if error or (message.offset() or 0) >= end:
                return
            yield message
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def whole(self, topic: str, partitions: int) -> Iterator[tuple[bytes, bytes | None]]:
        for partition in range(partitions):
            self.settle(topic, partition)
            for message in self.records(topic, partition):
                yield message.key() or b"", message.value()

    def last_value(self, topic: str, partition: int) -> bytes | None:
        (low, end), reach = self.range_of(topic, partition), 16
        while True:
            with closing(self.records(topic, partition, end - reach)) as messages:
                values = [message.value() for message in messages]
            if values or end - reach <= low:
                return values[-1] if values else None
            reach *= 16
