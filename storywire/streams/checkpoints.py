"""The order of a commit: a batch's outputs and the agent's progress are one Kafka transaction."""

from collections.abc import Iterable

import msgspec

from storywire.errors import StorywireError
from storywire.records.internal import Numbering, Output, Pace
from storywire.records.public import Versioned
from storywire.settings import Settings
from storywire.streams.catalogue import full_name, progress_topic
from storywire.streams.clients import REQUEST_SECONDS, new_producer
from storywire.streams.layout import START_AGAIN, Layout, Source
from storywire.streams.logs import Logs
from storywire.streams.snapshots import SnapshotName

BY_KEY = -1
_encode = msgspec.json.Encoder().encode


class Progress(Versioned):
    source: Source
    first_offset: int
    next_offset: int
    snapshots: list[SnapshotName] = []  # newest first
    announced: dict[str, Numbering] = {}  # by desk
    pace: Pace | None = None
    records: int = 0
    rejected: int = 0
    topic_id: str = ""  # of the source
    latest_clock: float = 0.0  # of its desks


def last_progress(logs: Logs, settings: Settings, agent: str, number: int) -> Progress | None:
    value = logs.last_value(full_name(settings, progress_topic(agent)), number)
    try:
        return msgspec.json.decode(value, type=Progress) if value else None
    except msgspec.DecodeError as error:
        raise StorywireError(
            f"The {agent} agent's progress is in no format that this release reads ({error}). "
            f"Upgrade Storywire, or {START_AGAIN}."
        ) from None


class Checkpoints:
    """The right to write for one agent and input partition. Making one fences the last owner.

    Methods raise `KafkaException` when the right is lost, or when a commit's fate is unknown.
    """

    def __init__(self, settings: Settings, layout: Layout, agent: str, number: int) -> None:
        self._settings, self._run, self._agent, self._number = settings, layout.run, agent, number
        self._topic = full_name(settings, progress_topic(agent))
        self._producer = new_producer(
            settings,
            {
                "transactional.id": f"{settings.prefix}.{agent}.{number}",
                "transaction.timeout.ms": REQUEST_SECONDS * 1000,
                "queue.buffering.max.messages": 0,  # no limit: batches are bounded already
                "batch.size": min(layout.largest_record, 1 << 20) * 9 // 10,
                "linger.ms": 0,
                "retry.backoff.ms": 1,  # a transaction often waits for the last one's markers
            },
        )
        self._producer.init_transactions(REQUEST_SECONDS)

    def read(self, logs: Logs) -> Progress | None:
        """The last committed progress, once the last owner's final transaction has its fate."""
        logs.settle(self._topic, self._number)
        return last_progress(logs, self._settings, self._agent, self._number)

    def commit(self, outputs: Iterable[tuple[Output, int]], progress: Progress | None) -> None:
        """Write each output to its partition, or with BY_KEY to its key's."""
        producer, prefix = self._producer, full_name(self._settings, "")
        producer.begin_transaction()
        for (topic, key, value), partition in outputs:
            if value is not None and not topic.startswith("internal."):
                value.run = self._run
            producer.produce(
                prefix + topic, None if value is None else _encode(value), key, partition
            )
        if progress:
            producer.produce(self._topic, _encode(progress), str(self._number), self._number)
        producer.commit_transaction()  # fails unless every record was delivered
