"""Every workaround for Faust, each with its reason. tests/agents covers them on a real broker.

Faust only reads here. It commits no offsets and keeps no tables, because neither its
exactly-once mode nor its tables are sound, and it sends
nothing, because it only logs a send that the broker refuses.
"""

import asyncio
import itertools
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import aiokafka
import faust
import mode
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import IllegalStateError, NoOffsetForPartitionError, OffsetOutOfRangeError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from storywire.errors import StorywireError
from storywire.records.internal import Input
from storywire.settings import Settings
from storywire.streams.layout import START_AGAIN, Source
from storywire.streams.security import for_aiokafka

_MOST_RECORDS = 2000
_POLL_SECONDS = 0.2


class Batch(NamedTuple):
    """One fetch from one partition. No committed record lies between `start` and the first."""

    number: int  # among the agent's sources
    start: int
    records: list[Input]
    caught_up: bool


class Fetch(NamedTuple):
    batches: list[Batch]
    caught_up: set[int]  # the partitions that hold nothing more


Positions = Callable[[set[int]], Awaitable[Mapping[int, int]]]
Gate = Callable[[set[int]], Awaitable[set[int]]]


class ReadingApp(faust.App):
    """A Faust app whose one topic, `batches`, gives a list of `Batch` for each fetch.

    It asks `positions` where to read each assigned partition from: after every rebalance, and
    after `must_seek` is set. It fetches again once the agent sets `free`. A `gate` is told before
    each fetch which partitions are caught up, and answers with those to leave out.
    """

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False

    def __init__(
        self, settings: Settings, group: str, sources: list[Source], positions: Positions
    ) -> None:
        self.brokers = [address.strip() for address in settings.broker.split(",")]
        self.settings = settings
        self.numbers = {TP(*source): number for number, source in enumerate(sources)}
        # As of the last fetch.
        self.caught_up: set[int] = set()
        self.ends: dict[int, int] = {}
        self.gaps: dict[int, tuple[int, int]] = {}  # offsets, read since the last record
        self.heard_at = 0.0  # when the broker last answered one, on the monotonic clock
        self.positions = positions
        self.gate: Gate | None = None
        self.most_records = _MOST_RECORDS
        self.must_seek = True
        self.lost_place = False  # the topic no longer holds an offset that was sought
        self.free = asyncio.Event()
        super().__init__(
            group,
            broker=[f"kafka://{address}" for address in self.brokers],  # confluent:// is mute
            datadir=tempfile.gettempdir(),  # it insists on one, and we keep no tables
            env_prefix="STORYWIRE_FAUST_",  # or an unrelated BROKER_URL would win over ours
            agent_supervisor=mode.CrashingSupervisor,  # the default restarts past the failed input
            web_enabled=False,  # it would listen on every interface
            topic_allow_declare=False,  # it would create topics with its own settings
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            broker_session_timeout=settings.session_seconds,
        )
        self.batches = self.topic(
            *dict.fromkeys(topic for topic, _ in sources), schema=_AsFetched(), acks=False
        )

    @property
    def failure(self) -> BaseException | None:
        """An embedded app that crashes does not end its process, so someone has to look."""
        return self._crash_reason if self._crashed.is_set() else None

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)


class _AsFetched(faust.Schema[Any, Any]):
    """Agents decode for themselves: a value that Faust cannot decode silently stops a stream."""

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    app: ReadingApp
    _starts: dict[TP, int]

    def _create_worker_consumer(self, transport: Any) -> Any:
        """Faust's would read uncommitted records, and hold each idle fetch for 1.5 seconds."""
        settings = self.app.settings
        return aiokafka.AIOKafkaConsumer(
            bootstrap_servers=self.app.brokers,
            client_id=self.app.conf.id,
            group_id=self.app.conf.id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="none",  # never skip silently over records that retention took
            isolation_level="read_committed",
            fetch_max_wait_ms=200,
            max_partition_fetch_bytes=2 << 20,
            session_timeout_ms=int(settings.session_seconds * 1000),  # Faust's is a minute
            heartbeat_interval_ms=int(settings.session_seconds * 100),
            **for_aiokafka(settings),  # Faust would send a password in the clear
        )

    async def seek_all(self, offsets: Mapping[TP, int]) -> None:
        self._starts = {}
        for partition, offset in offsets.items():
            with suppress(IllegalStateError):  # revoked meanwhile, so another seek is coming
                self._ensure_consumer().seek(aiokafka.TopicPartition(*partition), offset)
                self._starts[partition] = offset

    async def fetch(self, assigned: set[TP], seconds: float) -> Fetch | None:
        """None if a rebalance has undone our seeks."""
        consumer = self._ensure_consumer()
        # Faust fetches beneath the call that looks for a coordinator error, and so hangs on one.
        consumer._coordinator.check_errors()
        sought = {partition for partition in assigned if partition in self._starts}
        if not sought:
            with consumer._subscription.fetch_context():  # or it counts as stuck, and leaves
                await asyncio.sleep(seconds)
            self.app.heard_at = time.monotonic()  # with nothing to fetch, waiting is its work
            return Fetch([], set())
        try:
            fetched = await self._fetch_records(consumer, sought, seconds, self.app.most_records)
        except (NoOffsetForPartitionError, OffsetOutOfRangeError) as error:
            self.app.lost_place = isinstance(error, OffsetOutOfRangeError)
            return None
        starts = dict(self._starts)
        self._starts |= {TP(*place): records[-1].offset + 1 for place, records in fetched.items()}
        caught_up = {self.app.numbers[partition] for partition in sought if self._note(partition)}
        batches = []
        for place, records in fetched.items():
            partition, number = TP(*place), self.app.numbers[TP(*place)]
            inputs = [
                Input(one.key, one.value, (one.timestamp or 0) / 1000, *partition, one.offset)
                for one in records
            ]
            batches.append(Batch(number, starts[partition], inputs, number in caught_up))
        return Fetch(batches, caught_up)

    def _note(self, partition: TP) -> bool:
        """Note its end, and say if that is reached. The public `position` can wait for ever."""
        assignment = self._ensure_consumer()._subscription.subscription.assignment
        state = assignment and assignment.state_value(partition)
        if not (state and state.has_valid_position and state.lso is not None):
            return False
        silence = time.time() - state.timestamp / 1000
        self.app.heard_at = max(self.app.heard_at, time.monotonic() - silence)
        self.app.ends[self.app.numbers[partition]] = state.lso
        self.app.gaps[self.app.numbers[partition]] = self._starts[partition], state.position
        return bool(state.position >= state.lso)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It would warn for ever that no offset is being committed."""


class _Consumer(driver.Consumer):
    app: ReadingApp
    _thread: _ConsumerThread
    _message_numbers = itertools.count()

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Called last in a rebalance, so it would overwrite a seek made in any hook."""
        self.app.must_seek = True
        self.app.free.set()  # a rebalance drops the message that the agent was to get
        return {}

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Any]]:
        """One message a fetch: Faust's cost for each message would limit the whole pipeline."""
        app, thread = self.app, self._thread
        try:
            # Faust's own back-pressure sleeps for a whole second at a time.
            await asyncio.wait_for(app.free.wait(), _POLL_SECONDS)
        except TimeoutError:
            return
        if not self.flow_active:
            await asyncio.sleep(_POLL_SECONDS / 10)
            return
        assigned = {tp: app.numbers[tp] for tp in self.assignment() if tp in app.numbers}
        if len(assigned) < len(self.assignment()):
            raise StorywireError(
                f"An input topic has gained partitions, so its keys have moved: {START_AGAIN}."
            )
        if app.must_seek:
            app.must_seek, app.caught_up = False, set()
            offsets = await app.positions(set(assigned.values()))
            known = {tp: offsets[number] for tp, number in assigned.items() if number in offsets}
            await thread.call_thread(thread.seek_all, known)
        paused = await app.gate(app.caught_up) if app.gate else set()
        wanted = {tp for tp, number in assigned.items() if number not in paused}
        seconds = _POLL_SECONDS / (10 if paused else 2 if app.gate else 1)
        fetch = await thread.call_thread(thread.fetch, wanted, seconds)
        app.must_seek |= fetch is None or not self.flow_active
        batches, app.caught_up = fetch or ([], set())
        if batches and not app.must_seek:
            app.free.clear()
            tp = TP(batches[0].records[0].topic, batches[0].records[0].partition)
            value: Any = batches
            number, generation = next(self._message_numbers), app.consumer_generation_id
            message = ConsumerMessage(
                *tp, number, 0.0, 0, None, None, value, None, 0, 0, tp, generation_id=generation
            )
            yield tp, message


class _Transport(driver.Transport):
    Consumer = _Consumer
