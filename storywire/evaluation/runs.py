"""A whole stream through the three stages, on as many cores as there are."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing

from storywire.evaluation.outcome import Outcome
from storywire.records.internal import Input, Output
from storywire.settings import Settings
from storywire.stages.processes import cores_of, processes, read_batches
from storywire.stages.tracker import Tracker

_BATCHES_AHEAD = 16


def track_inputs(
    inputs: Iterable[Input], settings: Settings, on_read: Callable[[list[Output]], None]
) -> Outcome:
    cores = cores_of(settings)
    # The later stages leave their core half idle, unless spaCy has little to read.
    helpers = cores - (1 if settings.full_read else 2)
    with closing(read_batches(inputs, settings.model, helpers)) as batches:
        if cores == 1:
            follower = _Follower(settings)
            for read in batches:
                on_read(read)
                follower.follow(read)
            return follower.finish()
        with processes(1) as process:
            jobs: deque[Future[None]] = deque([process.submit(_start, settings)])
            for read in batches:
                on_read(read)
                jobs.append(process.submit(_follow, read))
                if len(jobs) > _BATCHES_AHEAD:
                    jobs.popleft().result()
            for job in jobs:
                job.result()
            return process.submit(_finish).result()


class _Follower:
    """The topic and storyline stages."""

    def __init__(self, settings: Settings) -> None:
        self._tracker, self._outcome = Tracker(settings), Outcome()

    def follow(self, read: list[Output]) -> None:
        self._outcome.note(self._tracker.follow(read))

    def finish(self) -> Outcome:
        for event in self._tracker.flush():
            self._outcome.apply(event)
        return self._outcome


_follower: _Follower  # in the second process


def _start(settings: Settings) -> None:
    global _follower
    _follower = _Follower(settings)


def _follow(read: list[Output]) -> None:
    _follower.follow(read)


def _finish() -> Outcome:
    return _follower.finish()
