"""Following the newest record of each partition of a topic."""

import time

from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from storywire.settings import Settings
from storywire.streams.catalogue import full_name
from storywire.streams.clients import connect, new_consumer

_REACH = 16  # offsets, since transactions' markers take some


class Tail:
    """A hint only: a partition is left out if it is missing, or has no record near its end."""

    def __init__(self, settings: Settings, topic: str) -> None:
        name, (admin, cluster) = full_name(settings, topic), connect(settings)
        numbers = cluster.topics[name].partitions if name in cluster.topics else {}
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        wanted = {TopicPartition(name, number): latest for number in numbers}
        ends = admin.list_offsets(wanted) if wanted else {}
        self._consumer = new_consumer(
            settings, {"enable.partition.eof": True, "auto.offset.reset": "earliest"}
        )
        self._consumer.assign(
            [
                TopicPartition(name, place.partition, max(end.result().offset - _REACH, 0))
                for place, end in ends.items()
            ]
        )
        self._unread = set(numbers)
        self._ready_by = time.monotonic() + settings.connect_seconds

    def news(self) -> dict[int, bytes]:
        """The newest value of each partition that has had one since the last call."""
        values: dict[int, bytes] = {}
        while True:
            waiting = self._unread and time.monotonic() < self._ready_by
            message = self._consumer.poll(0.05 if waiting else 0)
            if message is None and not waiting:
                return values
            if message is not None and message.error():
                self._unread.discard(message.partition() or 0)
            elif message is not None and (value := message.value()):
                values[message.partition() or 0] = value

    def close(self) -> None:
        self._consumer.close()
