"""Keeping several input partitions abreast in publication time, so that the merge holds little.

Each partition's progress record shows where it stands. Nothing here affects what a replay gives.
"""

import time
from collections import deque
from collections.abc import Mapping
from statistics import median_low

import msgspec

from storywire.records.dates import DAY
from storywire.records.internal import Output, Pace, Reading, Unmerged, Watermark, Withdrawal
from storywire.records.timeliness import MOST_LEAD, is_recent, leaves_behind, time_of
from storywire.settings import Settings
from storywire.streams.catalogue import progress_topic
from storywire.streams.checkpoints import BY_KEY, Progress
from storywire.streams.tail import Tail

_ALL_LEADS = 12_000  # records: with a fetch on top, well within what the merge holds
_VOTES = 9  # records, whose median date is not swayed by a wrong one
_PATIENCE_SECONDS = 30  # with a partition that does not move; longer than a takeover


def lead_of(partitions: int) -> int:
    return max(min(MOST_LEAD, _ALL_LEADS // partitions), 2 * _VOTES)


class Pacer:
    """One partition's watermarks."""

    def __init__(self, number: int, sources: int, destinations: int, pace: Pace | None) -> None:
        self._number, self._sources, self._destinations = number, sources, destinations
        self._trail: deque[tuple[str, float]] = deque(maxlen=lead_of(sources))
        self._answered: object = None
        self.pace = pace or Pace()

    @property
    def has_full_lead(self) -> bool:
        return len(self._trail) == self._trail.maxlen

    def owes_watermark(self, asks: Mapping[int, float]) -> bool:
        """For a partition that holds nothing more. Calling this settles the debt."""
        others = {number: at for number, at in asks.items() if number != self._number and at}
        owed, self._answered = others != self._answered or not self.pace.caught_up, others
        return owed

    def place(self, outputs: list[Output], caught_up: bool) -> list[tuple[Output, int]]:
        """A batch's outputs and then its watermarks, each with its partition."""
        now, asked_at = time.time(), self.pace.asked_at
        if not caught_up:
            asked_at = now
        placed, keys = [], set()
        for topic, key, value in outputs:
            if isinstance(value, Reading | Withdrawal):
                self._trail.append((value.desk, moment := time_of(value, now)))
                # With a day to spare, since the merge judges by its own, later, wall time.
                if isinstance(value, Withdrawal) or not is_recent(moment, now + DAY):
                    asked_at = now
                keys.add(key)
                value = Unmerged(self._number, value)
            placed.append((Output(topic, key, value), BY_KEY))
        mark = Watermark(self._number, self._sources, now, len(outputs), caught_up)
        if keys and caught_up and self.pace.caught_up:  # no news to any other desk
            placed += [(Output("internal.entities", key, mark), BY_KEY) for key in keys]
        else:
            everywhere = range(self._destinations)
            placed += [(Output("internal.entities", None, mark), number) for number in everywhere]
        self.pace = Pace(caught_up, {} if caught_up else self._spans(), asked_at)
        return placed

    def _spans(self) -> dict[str, tuple[float, float]]:
        times: dict[str, list[float]] = {}
        for desk, moment in self._trail:
            times.setdefault(desk, []).append(moment)
        ends = {
            desk: (median_low(all[:_VOTES]), median_low(all[-_VOTES:]))
            for desk, all in times.items()
        }
        return {desk: (min(first, last), last) for desk, (first, last) in ends.items()}


class Field:
    """Where every partition stands."""

    def __init__(self, settings: Settings, partitions: int) -> None:
        self._tail = Tail(settings, progress_topic("entities"))
        self._paces: dict[int, Pace | None] = dict.fromkeys(range(partitions))
        self._moved = dict.fromkeys(range(partitions), time.monotonic())

    @property
    def asks(self) -> dict[int, float]:
        """As of the last look, which was before the last fetch: that fetch can answer them."""
        return {number: pace.asked_at for number, pace in self._paces.items() if pace}

    def too_far_ahead(self, own: Mapping[int, Pacer], caught_up: set[int]) -> set[int]:
        for number, value in self._tail.news().items():
            self._paces[number] = msgspec.json.decode(value, type=Progress).pace
            self._moved[number] = time.monotonic()
        for number, pacer in own.items():
            has_news = pacer.pace.caught_up and number not in caught_up
            self._paces[number] = Pace(asked_at=pacer.pace.asked_at) if has_news else pacer.pace
        working = [
            pace
            for number, pace in self._paces.items()
            if number in own or time.monotonic() - self._moved[number] < _PATIENCE_SECONDS
        ]
        ahead = {
            number
            for number, pacer in own.items()
            if pacer.has_full_lead and any(_leads(pacer.pace, other) for other in working)
        }
        # Partitions that each lead on another desk could wait for each other in a ring.
        busy = {number for number, pace in self._paces.items() if not (pace and pace.caught_up)}
        return set() if busy <= ahead else ahead


def _leads(pace: Pace, other: Pace | None) -> bool:
    """Whether all of its latest records are later than where the other partition has got to."""
    now = time.time()
    if other is None or not (other.caught_up or other.spans):  # it could hold anything
        return any(not is_recent(first, now) for first, _ in pace.spans.values())
    shared = [
        (span[0], other.spans[desk][1]) for desk, span in pace.spans.items() if desk in other.spans
    ]
    return bool(shared) and all(
        first > reached and not leaves_behind(first, reached, now) for first, reached in shared
    )
