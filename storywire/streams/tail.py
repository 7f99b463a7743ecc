"""Following the newest record of each partition of a topic."""

import time

from confluent_kafka import TopicPartition

from storywire.settings import Settings
from storywire.streams.catalogue import full_name
from storywire.streams.clients import connect, new_consumer
from storywire.streams.logs import Logs

_REACH = 16  # offsets, since transactions' markers take some


class Tail:
    """A hint only: a partition is left out if it is missing, or has no record near its end."""

    def __init__(self, settings: Settings, topic: str) -> None:
        name, cluster = full_name(settings, topic), connect(settings)[1]
        numbers = cluster.topics[name].partitions if name in cluster.topics else {}
        with Logs(settings) as logs:
            ends = {number: logs.range_of(name, number)[1] for number in numbers}
        self._consumer = new_consumer(
            settings, {"enable.partition.eof": True, "auto.offset.reset": "earliest"}
        )
        self._consumer.assign(
            [TopicPartition(name, n, max(end - _REACH, 0)) for n, end in ends.items()]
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
