"""Putting the input partitions back in order of publication, desk by desk.

Each partition's records wait in a lane, in their own order, so edits stay after their articles.
The earliest goes on once no other partition can still bring an earlier one. What is released, and
when, is a function of the log alone.
"""

import math
from collections.abc import Iterator

import msgspec

from storywire.records.internal import Reading, Unmerged, Watermark, Withdrawal
from storywire.records.timeliness import MOST_LEAD, is_recent, leaves_behind, time_of

MOST_HELD = 30_000
_MOST_HELD_BYTES = 200_000_000
_LOOKAHEAD = 8  # so that one date in the future does not hold up its lane
_ABSENCE = 4 * MOST_LEAD  # records, after which a partition counts as not carrying a desk

_decode = msgspec.json.Decoder(Reading | Withdrawal).decode
_Turn = tuple[float, float]  # when it was published, and when Kafka got it


class _Held(msgspec.Struct, array_like=True, gc=False):
    number: int  # in order of arrival
    time: float
    received_at: float
    record: bytes  # as JSON, since metadata can hold numbers that MessagePack cannot


class _Lane(msgspec.Struct):
    held: list[_Held] = []
    turn: _Turn | None = None  # of its first record, or else of the last that left
    absent_for: int = 0

    def take_turn(self) -> None:
        if self.held:
            self.turn = min(one.time for one in self.held[:_LOOKAHEAD]), self.held[0].received_at


class _Source(msgspec.Struct):
    caught_up: bool = False
    caught_up_after: int = 0  # this many arrivals


class Merge(msgspec.Struct):
    sources: list[_Source] = []
    desks: dict[str, dict[int, _Lane]] = {}
    wall_time: float = math.inf  # until the first watermark
    arrivals: int = 0
    held: int = 0
    held_bytes: int = 0

    def add(self, arrival: Unmerged) -> Iterator[Reading | Withdrawal]:
        """Hold a record. If that passes a limit, earlier ones are released out of turn."""
        record = arrival.record
        lane = self.desks.setdefault(record.desk, {}).setdefault(arrival.partition, _Lane())
        encoded, time = msgspec.json.encode(record), time_of(record, self.wall_time)
        received_at = record.received_at if isinstance(record, Reading) else 0.0
        lane.held.append(_Held(self.arrivals, time, received_at, encoded))
        lane.absent_for = 0
        if len(lane.held) <= _LOOKAHEAD:
            lane.take_turn()
        self.arrivals += 1
        self.held, self.held_bytes = self.held + 1, self.held_bytes + len(encoded)
        while self.held > MOST_HELD or self.held_bytes > _MOST_HELD_BYTES:
            fullest = max(self.desks.values(), key=lambda lanes: sum(map(_length, lanes.values())))
            yield self._release(fullest[_in_turn(fullest)[0][1]])

    def advance(self, mark: Watermark) -> Iterator[Reading | Withdrawal]:
        self.wall_time = mark.time
        self.sources += [_Source() for _ in range(len(self.sources), mark.partitions)]
        source = self.sources[mark.partition]
        source.caught_up = mark.caught_up
        if mark.caught_up:
            source.caught_up_after = self.arrivals
        for lanes in self.desks.values():
            lane = lanes.setdefault(mark.partition, _Lane())
            if not lane.held and any(other.held for other in lanes.values()):
                lane.absent_for += mark.records
            while ready := self._ready(lanes):
                yield self._release(ready)

    def _ready(self, lanes: dict[int, _Lane]) -> _Lane | None:
        waiting = _in_turn(lanes)
        # Live news does not queue behind an old archive.
        recent = [entry for entry in waiting if is_recent(entry[0][0], self.wall_time)]
        for turn, number in waiting[:1] + recent[:1]:
            others = (other for other in range(len(self.sources)) if other != number)
            arrival = lanes[number].held[0].number
            # A backlog in one partition means that the others may have more than they have said.
            is_live = self.sources[number].caught_up and is_recent(turn[0], self.wall_time)
            if not any(self._holds_up(n, lanes.get(n), turn, arrival, is_live) for n in others):
                return lanes[number]
        return None

    def _holds_up(
        self, partition: int, lane: _Lane | None, turn: _Turn, arrival: int, is_live: bool
    ) -> bool:
        if lane and lane.turn and leaves_behind(turn[0], lane.turn[0], self.wall_time):
            return False
        if lane and lane.held and lane.turn:
            return lane.turn < turn
        source = self.sources[partition]
        if source.caught_up_after > arrival or (lane and lane.absent_for >= _ABSENCE):
            return False
        return not (source.caught_up and is_live)

    def _release(self, lane: _Lane) -> Reading | Withdrawal:
        first = lane.held.pop(0)
        lane.take_turn()
        self.held, self.held_bytes = self.held - 1, self.held_bytes - len(first.record)
        record: Reading | Withdrawal = _decode(first.record)
        return record


def _length(lane: _Lane) -> int:
    return len(lane.held)


def _in_turn(lanes: dict[int, _Lane]) -> list[tuple[_Turn, int]]:
    return sorted((lane.turn, number) for number, lane in lanes.items() if lane.held and lane.turn)
