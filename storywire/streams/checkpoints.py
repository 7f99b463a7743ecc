"""The order of a commit: a batch's outputs and the agent's progress are one Kafka transaction."""

import time
from collections.abc import Iterable
from contextlib import closing

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from storywire.records.internal import Output, Pace
from storywire.records.public import Versioned
from storywire.settings import Settings
from storywire.streams.catalogue import full_name, progress_topic
from storywire.streams.clients import new_consumer, new_producer
from storywire.streams.snapshots import SnapshotName

BY_KEY = -1
_TIMEOUT_SECONDS = 30
_encode = msgspec.json.Encoder().encode


class Progress(Versioned):
    first_offset: int
    next_offset: int
    digest: int
    snapshots: list[SnapshotName]  # newest first
    pace: Pace | None = None


class Checkpoints:
    """The right to write for one agent and input partition. Making one fences the last owner.

    Methods raise `KafkaException` when the right is lost, or when a commit's fate is unknown.
    """

    def __init__(self, settings: Settings, agent: str, partition: int) -> None:
        self._settings, self._partition = settings, partition
        self._topic = full_name(settings, progress_topic(agent))
        self._key = str(partition).encode()
        self._producer = new_producer(
            settings,
            {
                "transactional.id": f"{settings.prefix}.{agent}.{partition}",
                "transaction.timeout.ms": _TIMEOUT_SECONDS * 1000,
                "queue.buffering.max.messages": 0,  # no limit: batches are bounded already
                "retry.backoff.ms": 5,  # a transaction often waits for the last one's markers
            },
        )
        self._producer.init_transactions(_TIMEOUT_SECONDS)

    def read(self) -> Progress | None:
        """The last committed progress."""
        extra = {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
        with closing(new_consumer(self._settings, extra)) as consumer:
            low, end = self._stable_range(consumer)
            reach = 16
            while end > low:
                value = self._last_value(consumer, max(low, end - reach))
                if value is not None:
                    return msgspec.json.decode(value, type=Progress)
                if end - reach <= low:
                    break
                reach *= 16
        return None

    def offsets_of(self, topic: str) -> tuple[int, int]:
        """The first offset and the end of this partition of a topic."""
        with closing(new_consumer(self._settings, {"isolation.level": "read_uncommitted"})) as raw:
            return raw.get_watermark_offsets(
                TopicPartition(topic, self._partition), _TIMEOUT_SECONDS
            )

    def commit(self, outputs: Iterable[tuple[Output, int]], progress: Progress | None) -> None:
        """Write each output to its partition, or with BY_KEY to its key's."""
        producer = self._producer
        producer.begin_transaction()
        for (topic, key, value), partition in outputs:
            encoded = None if value is None else _encode(value)
            producer.produce(full_name(self._settings, topic), encoded, key, partition)
        if progress:
            producer.produce(self._topic, _encode(progress), self._key, self._partition)
        producer.commit_transaction()  # fails unless every record was delivered

    def _stable_range(self, consumer: Consumer) -> tuple[int, int]:
        """Wait until the last owner's final transaction is marked committed or aborted here."""
        _, written = self.offsets_of(self._topic)
        partition = TopicPartition(self._topic, self._partition)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            low, stable = consumer.get_watermark_offsets(partition, _TIMEOUT_SECONDS)
            if stable >= written:
                return low, stable
            time.sleep(0.05)
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def _last_value(self, consumer: Consumer, offset: int) -> bytes | None:
        consumer.assign([TopicPartition(self._topic, self._partition, offset)])
        value = None
        while (message := consumer.poll(_TIMEOUT_SECONDS)) is not None:
            error = message.error()
            if error and error.code() == KafkaError._PARTITION_EOF:
                return value
            if error:
                raise KafkaException(error)
            value = message.value()
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
