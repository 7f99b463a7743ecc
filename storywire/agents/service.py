"""One Faust agent, with a worker for each partition that it is assigned."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException
from faust.contrib.asgi import faust_app_running

from storywire.agents.faust_fixes import Batch, ReadingApp
from storywire.agents.pacing import Field, lead_of
from storywire.agents.roster import Agent
from storywire.agents.worker import Worker
from storywire.errors import BrokerError, StorywireError
from storywire.settings import Settings
from storywire.streams.catalogue import full_name

_log = logging.getLogger(__name__)

# Longer than a heartbeat, so that an agent that was replaced finds out before it tries again.
_RETRY_SECONDS = 3.0
_LONGEST_IDLE_SECONDS = 60.0
_WATCH_SECONDS = 0.1
_LASTING_ERRORS = frozenset(
    {
        KafkaError.MSG_SIZE_TOO_LARGE,
        KafkaError.TOPIC_AUTHORIZATION_FAILED,
        KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    }
)

Result = TypeVar("Result")


class AgentService:
    def __init__(
        self, settings: Settings, agent: Agent, folder: Path, partitions: Mapping[str, int]
    ) -> None:
        self._settings, self._agent = settings, agent
        self._folder, self._partitions = folder, partitions
        self._workers: dict[int, Worker] = {}
        # One thread keeps the work in order, and leaves the loop free for heartbeats.
        self._thread = ThreadPoolExecutor(1, agent.name)
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._retry_at: float | None = None
        self._last_input, self._idle_wait = time.monotonic(), settings.idle_seconds
        self._app = ReadingApp(
            settings,
            f"{settings.prefix}.{agent.name}",
            full_name(settings, agent.reads),
            folder / "faust",
            lambda assigned: self._work(self._take_over, assigned),
        )
        self._app.agent(self._app.batches, name=agent.name)(self._consume)
        if agent.reads == "articles" and partitions["articles"] > 1:
            field = Field(settings, partitions["articles"])
            self._app.most_records = lead_of(partitions["articles"]) // 2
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
                await self._work(self._close)
        finally:
            stop.set()
            self._thread.shutdown()
        if self._failure:
            raise self._failure
        if self._app.failure:
            raise StorywireError(f"The {self._agent.name} agent failed: {self._app.failure!r}")

    async def _consume(self, stream: AsyncIterable[list[Batch]]) -> None:
        async for batches in stream:
            for batch in batches:
                await self._work(self._handle, batch)
            self._last_input, self._idle_wait = time.monotonic(), self._settings.idle_seconds
            self._app.free.set()

    async def _look_around(self) -> None:
        now = time.monotonic()
        if self._retry_at is not None and now >= self._retry_at:
            self._retry_at, self._app.must_seek = None, True
        ticks = self._agent.reads == "articles" and self._idle_wait and self._app.free.is_set()
        if ticks and now - self._last_input >= self._idle_wait:
            self._last_input = now
            self._idle_wait = min(2 * self._idle_wait, _LONGEST_IDLE_SECONDS)
            await self._work(self._tick)

    async def _work(self, job: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)

    def _take_over(self, assigned: set[int]) -> dict[int, int]:
        self._workers = {
            number: worker for number, worker in self._workers.items() if number in assigned
        }
        for number in sorted(assigned - self._workers.keys()):
            if not self._stopping.is_set():
                self._attempt(number, self._open, number)
        return {number: worker.position for number, worker in self._workers.items()}

    def _open(self, number: int) -> None:
        worker = Worker(self._settings, self._agent, number, self._folder, self._partitions)
        self._workers[number] = worker
        _log.info(
            "%s agent: partition %d from offset %d", self._agent.name, number, worker.position
        )

    def _handle(self, batch: Batch) -> None:
        worker = self._workers.get(batch.partition)
        if worker and batch.start > worker.position:
            self._app.must_seek = True  # a fetch was lost on its way here
        elif worker and not self._stopping.is_set():
            self._attempt(
                batch.partition,
                worker.handle,
                batch.records,
                batch.caught_up,
                self._stopping.is_set,
            )

    def _keep_pace(self, field: Field, caught_up: set[int]) -> set[int]:
        """Write the watermarks that are due, and return the partitions that must wait."""
        for number, worker in list(self._workers.items()):
            if number in caught_up and worker.pacer and worker.pacer.owes_watermark(field.asks):
                self._attempt(number, worker.mark)
        own = {number: one.pacer for number, one in self._workers.items() if one.pacer}
        return field.too_far_ahead(own)

    def _tick(self) -> None:
        for number, worker in list(self._workers.items())[:1]:
            self._attempt(number, worker.tick)

    def _close(self) -> None:
        for number, worker in list(self._workers.items()):
            self._attempt(number, worker.close)

    def _attempt(self, number: int, job: Callable[..., None], *arguments: Any) -> None:
        """If the job fails, forget the worker: only what Kafka has committed counts."""
        try:
            job(*arguments)
        except KafkaException as error:
            self._workers.pop(number, None)
            cause = f"{self._agent.name} agent, partition {number}: {error.args[0].str()}"
            if error.args[0].code() in _LASTING_ERRORS:
                self._failure = BrokerError(f"Kafka refuses the {cause}")
            else:
                _log.warning("%s. Going back to the last commit.", cause)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
        except Exception as error:
            self._workers.pop(number, None)
            self._failure = error
