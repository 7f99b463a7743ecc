"""One agent's work on one input partition: restore, replay, then commit batch after batch."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from storywire.agents.pacing import Pacer
from storywire.agents.roster import Agent
from storywire.errors import SnapshotError, StorywireError
from storywire.records.internal import Input, Output, Tick
from storywire.settings import Settings
from storywire.streams.catalogue import full_name
from storywire.streams.checkpoints import BY_KEY, Checkpoints, Progress
from storywire.streams.snapshots import SnapshotFolder

_log = logging.getLogger(__name__)

_CHUNK = 64
_COMMIT_SECONDS = 0.5
_COMMIT_OUTPUTS = 20_000
_SNAPSHOT_TIME_SHARE = 0.03


class Worker:
    """After a `KafkaException` its state is ahead of the log, and it must be thrown away."""

    def __init__(
        self,
        settings: Settings,
        agent: Agent,
        partition: int,
        folder: Path,
        partitions: Mapping[str, int],
    ) -> None:
        self._settings, self._agent, self._partition = settings, agent, partition
        self._partitions = partitions
        self._name = f"{agent.name}-{partition}"
        self._snapshots = SnapshotFolder(folder / self._name)
        self._checkpoints = Checkpoints(settings, agent.name, partition)
        self._busy_seconds = self._snapshot_seconds = 0.0

        topic = full_name(settings, agent.reads)
        low, end = self._checkpoints.offsets_of(topic)
        self._stage = agent.stage_type().start(settings.model)
        self._progress = self._checkpoints.read() or Progress(low, low, self._stage.digest, [])
        self.position = self._progress.first_offset
        for name in list(self._progress.snapshots):
            try:
                self._stage = agent.stage_type().load(self._snapshots.read(name))
                self.position = name.offset
                break
            except SnapshotError as error:
                _log.warning("%s Going back further.", error)
                self._progress.snapshots.remove(name)
        if self.position < low or self._progress.next_offset > end:
            raise StorywireError(
                f"{self._name} needs {topic} from offset {self.position}, but the topic holds "
                f"{low} to {end}. Restore the state folder, or start again under another --prefix."
            )
        self.pacer = None
        if agent.reads == "articles" and partitions["articles"] > 1:
            self.pacer = Pacer(partition, partitions, self._progress.pace)
        if self._replaying:
            behind = self._progress.next_offset - self.position
            _log.info("%s is replaying up to %d records", self._name, behind)
        else:
            self._resume()

    def handle(
        self, records: Sequence[Input], caught_up: bool, stopping: Callable[[], bool]
    ) -> None:
        """Work through records that follow on from `position`. Earlier ones are skipped."""
        records = [record for record in records if record.offset >= self.position]
        replayed = sum(record.offset < self._progress.next_offset for record in records)
        for start in range(0, replayed, _CHUNK):
            if stopping():
                return
            self._process(records[start : min(start + _CHUNK, replayed)])
            if not self._replaying:
                self._resume()
        pending: list[Output] = []
        deadline = time.monotonic() + _COMMIT_SECONDS
        for start in range(replayed, len(records), _CHUNK):
            pending += self._process(records[start : start + _CHUNK])
            done = start + _CHUNK >= len(records)
            stop = done or stopping()
            if stop or len(pending) >= _COMMIT_OUTPUTS or time.monotonic() > deadline:
                self._commit(pending, caught_up and done)
                pending, deadline = [], time.monotonic() + _COMMIT_SECONDS
            if stop:
                return

    def mark(self) -> None:
        """Tell the merge that this partition holds nothing more."""
        if not self._replaying:
            self._commit([], True)

    def tick(self) -> None:
        """Log that the input is idle, for every desk."""
        tick = Output("internal.entities", None, Tick(time.time()))
        everywhere = range(self._partitions[tick.topic])
        self._checkpoints.commit([(tick, partition) for partition in everywhere], None)

    def close(self) -> None:
        saved = self._progress.snapshots
        if not self._replaying and not (saved and saved[0].offset == self.position):
            self._snapshot()

    @property
    def _replaying(self) -> bool:
        return self.position < self._progress.next_offset

    def _process(self, records: Sequence[Input]) -> list[Output]:
        started = time.monotonic()
        outputs = self._stage.process([self._agent.decode(record) for record in records])
        self.position = records[-1].offset + 1
        self._busy_seconds += time.monotonic() - started
        return outputs

    def _resume(self) -> None:
        """The stage has reached the committed offset, under the settings that it had then."""
        if self._stage.digest != self._progress.digest:
            raise StorywireError(
                f"Replaying the log does not give the stories that {self._name} announced. "
                "Restore the state folder, or run the release and settings that wrote them."
            )
        if self._stage.state.settings != self._settings.model or not self._progress.snapshots:
            self._stage.reconfigure(self._settings.model)
            self._snapshot()

    def _commit(self, outputs: list[Output], caught_up: bool) -> None:
        if self.pacer:
            placed = self.pacer.place(outputs, caught_up)
        else:
            # A desk's records and its pauses must stay in one partition, to stay in order.
            placed = [
                (output, self._partition if output.topic == "internal.mixtures" else BY_KEY)
                for output in outputs
            ]
        self._progress = msgspec.structs.replace(
            self._progress,
            next_offset=self.position,
            digest=self._stage.digest,
            pace=self.pacer.pace if self.pacer else None,
        )
        self._checkpoints.commit(placed, self._progress)
        due = max(self._settings.snapshot_seconds, self._snapshot_seconds / _SNAPSHOT_TIME_SHARE)
        if self._busy_seconds >= due:
            self._snapshot()

    def _snapshot(self) -> None:
        started = time.monotonic()
        name = self._snapshots.write(self.position, self._stage.save())
        kept = [name, *self._progress.snapshots[:1]]
        self._progress = msgspec.structs.replace(self._progress, snapshots=kept)
        self._checkpoints.commit([], self._progress)
        self._snapshots.prune(kept)
        self._busy_seconds, self._snapshot_seconds = 0.0, time.monotonic() - started
