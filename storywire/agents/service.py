"""One Faust agent, with a worker for each partition that it is assigned."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException
from faust.contrib.asgi import faust_app_running

from storywire.agents.faust_fixes import Batch, ReadingApp
from storywire.agents.metrics import Meters
from storywire.agents.pacing import Field, lead_of
from storywire.agents.roster import Agent
from storywire.agents.worker import Worker
from storywire.errors import BrokerError, StoreError, StorywireError
from storywire.settings import Settings
from storywire.streams.layout import Layout

_log = logging.getLogger(__name__)

_LONGEST_IDLE_SECONDS = 60.0
_WATCH_SECONDS = 0.1
_HOUSEKEEPING_SECONDS = 5.0
_SILENCE_SECONDS = 5.0  # from the broker, after which an agent is not ready
_LASTING_ERRORS = frozenset(
    {
        KafkaError.MSG_SIZE_TOO_LARGE,
        KafkaError.TOPIC_AUTHORIZATION_FAILED,
        KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    }
)

Result = TypeVar("Result")


class AgentService:
    def __init__(self, settings: Settings, layout: Layout, agent: Agent) -> None:
        self._settings, self._layout, self._agent = settings, layout, agent
        self._workers: dict[int, Worker] = {}
        self._assigned: set[int] | None = None
        self._meters = Meters(agent.name)
        # One thread keeps the work in order, and leaves the loop free for heartbeats.
        self._thread = ThreadPoolExecutor(1, agent.name)
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._retry_at: float | None = None
        self._failing_since: dict[int, float] = {}
        self._worked_at = self._kept_house_at = self._last_input = time.monotonic()
        self._idle_wait = settings.idle_seconds
        sources = layout.sources[agent.name]
        self._app = ReadingApp(
            settings,
            f"{settings.prefix}.{agent.name}",
            sources,
            lambda assigned: self._work(self._take_over, assigned),
        )
        self._app.agent(self._app.batches, name=agent.name)(self._consume)
        if agent.reads_articles and len(sources) > 1:
            field = Field(settings, len(sources))
            self._app.most_records = lead_of(len(sources)) // 2
            self._app.gate = lambda caught_up: self._work(self._keep_pace, field, caught_up)

    async def run(self, stop: asyncio.Event) -> None:
        """Until `stop` is set or something fails. A failure sets `stop` and is raised."""
        try:
            async with faust_app_running(self._app, stop_timeout=20):
                while not (stop.is_set() or self._failure or self._app.failure):
                    await self._look_around()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), _WATCH_SECONDS)
                stop.set()
                self._stopping.set()
                await self._work(self._keep_house, True)
        finally:
            stop.set()
            self._thread.shutdown()
        if self._failure:
            raise self._failure
        if isinstance(self._app.failure, StorywireError):
            raise self._app.failure
        if self._app.failure:
            raise StorywireError(f"The {self._agent.name} agent failed: {self._app.failure!r}")

    def illness(self, patience: float = 0.0) -> list[str]:
        """Says so if it has neither worked nor heard from Kafka for too long, or keeps failing."""
        last_sign = max(self._worked_at, self._app.heard_at)
        still = time.monotonic() - min([last_sign, *self._failing_since.values()])
        if still > (patience or self._settings.stuck_seconds):
            return [f"The {self._agent.name} agent has been stuck for {still:.0f} seconds."]
        return []

    def unreadiness(self) -> list[str]:
        workers, name = dict(self._workers), self._agent.name
        if self._assigned is None:
            return [f"The {name} agent has not joined its group."]
        return self.illness(min(_SILENCE_SECONDS, self._settings.stuck_seconds)) + [
            f"The {name} agent is restoring partition {number}."
            for number in sorted(self._assigned)
            if number not in workers or workers[number].is_replaying
        ]

    async def _consume(self, stream: AsyncIterable[list[Batch]]) -> None:
        async for batches in stream:
            for batch in batches:
                await self._work(self._handle, batch)
            self._last_input, self._idle_wait = time.monotonic(), self._settings.idle_seconds
            self._app.free.set()

    async def _look_around(self) -> None:
        now, is_idle = time.monotonic(), self._app.free.is_set()
        if self._retry_at is not None and now >= self._retry_at:
            self._retry_at, self._app.must_seek = None, True
        for number, worker in list(self._workers.items()):
            if number in self._app.ends:
                waiting = number not in self._app.caught_up or not is_idle
                lag = self._app.ends[number] - worker.progress.next_offset if waiting else 0
                self._meters.show_lag(number, max(lag, 0))
        if is_idle and now - self._kept_house_at >= _HOUSEKEEPING_SECONDS:
            self._kept_house_at = now
            await self._work(self._keep_house, False)
        ticks = self._agent.reads_articles and self._idle_wait and is_idle
        if ticks and now - self._last_input >= self._idle_wait:
            self._last_input = now
            self._idle_wait = min(2 * self._idle_wait, _LONGEST_IDLE_SECONDS)
            await self._work(self._tick)

    async def _work(self, job: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)

    def _take_over(self, assigned: set[int]) -> dict[int, int]:
        self._assigned = assigned
        if self._app.lost_place:  # new workers will find out what is gone, and say so
            self._app.lost_place, self._workers = False, {}
        self._workers = {number: one for number, one in self._workers.items() if number in assigned}
        self._failing_since = {n: at for n, at in self._failing_since.items() if n in assigned}
        self._meters.keep_only(assigned)
        for number in sorted(assigned - self._workers.keys()):
            if not self._stopping.is_set():
                self._attempt(number, self._open, number)
        return {number: worker.position for number, worker in self._workers.items()}

    def _open(self, number: int) -> None:
        worker = Worker(
            self._settings, self._layout, self._agent, number, self._meters, self._go_on
        )
        self._workers[number], self._worked_at = worker, time.monotonic()
        name = self._agent.name
        _log.info("%s agent: partition %d from offset %d", name, number, worker.position)

    def _handle(self, batch: Batch) -> None:
        worker = self._workers.get(batch.number)
        if worker and batch.start > worker.position:
            self._app.must_seek = True  # a fetch was lost on its way here
        elif worker and not self._stopping.is_set():
            self._attempt(batch.number, worker.handle, batch.records, batch.caught_up)
            if batch.number in self._workers and not worker.is_replaying:
                self._failing_since.pop(batch.number, None)

    def _go_on(self) -> bool:
        self._worked_at = time.monotonic()
        return not self._stopping.is_set()

    def _keep_pace(self, field: Field, caught_up: set[int]) -> set[int]:
        """Write the watermarks that are due, and return the partitions that must wait."""
        for number, worker in list(self._workers.items()):
            if number in caught_up and worker.pacer and worker.pacer.owes_watermark(field.asks):
                self._attempt(number, worker.mark)
        own = {number: one.pacer for number, one in self._workers.items() if one.pacer}
        return field.too_far_ahead(own, caught_up)

    def _tick(self) -> None:
        for number, worker in list(self._workers.items())[:1]:
            self._attempt(number, worker.tick)

    def _keep_house(self, closing: bool) -> None:
        for number, worker in list(self._workers.items()):
            if number in self._app.caught_up and self._app.free.is_set():
                self._failing_since.pop(number, None)
            self._attempt(number, worker.pass_over, *self._app.gaps.get(number, (0, 0)))
            if number in self._workers:
                self._attempt(number, worker.snapshot_if_due, closing)

    def _attempt(self, number: int, job: Callable[..., None], *arguments: Any) -> None:
        """If the job fails, forget the worker: only what Kafka has committed counts."""
        try:
            job(*arguments)
        except Exception as error:
            self._workers.pop(number, None)
            refusal = error.args[0] if isinstance(error, KafkaException) else None
            cause = f"{self._agent.name} agent, partition {number}: "
            cause += refusal.str() if refusal else str(error)
            if refusal and refusal.code() in _LASTING_ERRORS:
                self._failure = BrokerError(f"Kafka refuses the {cause}")
            elif isinstance(error, KafkaException | StoreError):
                _log.warning("%s. Going back to the last commit.", cause.rstrip("."))
                self._meters.retries.inc()
                self._failing_since.setdefault(number, time.monotonic())
                # Longer than a heartbeat, so that an agent that was replaced finds out first.
                self._retry_at = time.monotonic() + self._settings.session_seconds / 3
            else:
                self._failure = error
