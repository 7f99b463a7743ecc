"""The agents' Prometheus metrics."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from storywire.records.internal import Input
from storywire.stages.base import CLOCK, Stage
from storywire.streams.checkpoints import Progress

disable_created_metrics()  # type: ignore[no-untyped-call]
_BY_PARTITION = "agent", "partition"
_RECORDS = Counter("storywire_records", "Input records whose outputs are committed", ["agent"])
_REJECTIONS = Counter("storywire_rejections", "Records written to the rejected topic", ["agent"])
_RETRIES = Counter("storywire_retries", "Returns to the last commit, after an error", ["agent"])
_SNAPSHOT_FAILURES = Counter("storywire_snapshot_failures", "Snapshots not stored", ["agent"])
_LATENCY = Histogram(
    "storywire_latency_seconds",
    "From an input record's Kafka timestamp to the commit of its outputs",
    ["agent"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600),
)
_LAG = Gauge("storywire_lag", "Offsets of the input that are still to be read", _BY_PARTITION)
_SNAPSHOT_TIME = Gauge(
    "storywire_snapshot_timestamp_seconds", "When the last snapshot was made", _BY_PARTITION
)
_OF_DESKS = {
    name: Gauge(f"storywire_{name}", meaning, ["partition", "desk"])
    for name, meaning in {
        CLOCK: "The desk's time",
        "live_stories": "Stories that are active",
        "effective_sample_size": "Of the particle filter",
        "merge_held": "Records that wait for other input partitions",
    }.items()
}


class Meters:
    """One agent's share of the metrics."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._records, self._rejections = _RECORDS.labels(agent), _REJECTIONS.labels(agent)
        self._latency = _LATENCY.labels(agent)
        self.retries = _RETRIES.labels(agent)
        self.snapshot_failures = _SNAPSHOT_FAILURES.labels(agent)
        self._shown: dict[int, set[tuple[Gauge, tuple[str, str]]]] = {}

    def count(self, records: Sequence[Input], rejected: int) -> None:
        now = time.time()
        self._records.inc(len(records))
        self._rejections.inc(rejected)
        for record in records:
            self._latency.observe(max(now - record.received_at, 0))

    def show(self, number: int, stage: Stage[Any, Any], progress: Progress) -> None:
        if progress.snapshots:
            self._set(
                number, _SNAPSHOT_TIME, (self._agent, str(number)), progress.snapshots[0].time
            )
        for name, desk, value in stage.gauges():
            self._set(number, _OF_DESKS[name], (str(number), desk), value)

    def show_lag(self, number: int, lag: int) -> None:
        self._set(number, _LAG, (self._agent, str(number)), lag)

    def keep_only(self, numbers: set[int]) -> None:
        """A partition's gauges go with it to its new owner."""
        for number in self._shown.keys() - numbers:
            for gauge, labels in self._shown.pop(number):
                with suppress(KeyError):
                    gauge.remove(*labels)

    def _set(self, number: int, gauge: Gauge, labels: tuple[str, str], value: float) -> None:
        self._shown.setdefault(number, set()).add((gauge, labels))
        gauge.labels(*labels).set(value)
