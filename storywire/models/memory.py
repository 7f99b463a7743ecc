"""Remembered articles, and the inverted index that finds those most like a new one.

Articles are numbered in order of arrival. The one with serial s lies in row s mod capacity.
"""

from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F32, F64, I32, I64, U8, U16, U32, kernel, tight_kernel
from storywire.models.weighting import KEPT_TERMS, WEIGHT_SCALE, Vector

NEIGHBOURS = 32
OLDEST, NEXT = 0, 1

_INDEXED_TERMS = 32
_QUERY_TERMS = 48
_POSTINGS_READ = 2000  # a search's whole budget, so that its cost does not grow with the stream
_COMPARED = 64
_BUCKETS_A_ROW = 8
_PROBE_SLOTS = 4096


class Features(NamedTuple):
    """What is remembered of an article besides its terms."""

    day: float
    now: float  # the stream's clock, in days too
    outlet: int  # 0 where unknown
    length: float  # the log of its distinct terms, over 100
    sketch: U8
    mixture: U8  # square roots, scaled to 255; zeros where uninformative


class Memory(NamedTuple):
    span: I64  # the OLDEST serial and the NEXT
    live: U8
    days: F64
    outlets: U32
    lengths: F32
    sketches: U8
    mixtures: U8
    sizes: U8
    ids: U32
    weights: U16
    links: I32  # from each indexed term, the distance back to the last posting in its bucket
    heads: I64  # each bucket's last posting: serial * _INDEXED_TERMS + column
    scores: F32  # scratch; all zero between searches


class Neighbours(NamedTuple):
    """Earlier articles, best first."""

    serials: I64
    similarities: F64
    gaps: F64  # in days
    topic_overlaps: F64  # Bhattacharyya coefficients; -1 where a mixture is uninformative


class _Probe(NamedTuple):
    """A small hash table over one vector's terms. Entries are positions plus one."""

    slots: U8
    chained: U8


def empty_memory(capacity: int, topics: int, sketch_bytes: int) -> Memory:
    return Memory(
        span=np.zeros(2, np.int64),
        live=np.zeros(capacity, np.uint8),
        days=np.zeros(capacity),
        outlets=np.zeros(capacity, np.uint32),
        lengths=np.zeros(capacity, np.float32),
        sketches=np.zeros((capacity, sketch_bytes), np.uint8),
        mixtures=np.zeros((capacity, topics), np.uint8),
        sizes=np.zeros(capacity, np.uint8),
        ids=np.zeros((capacity, KEPT_TERMS), np.uint32),
        weights=np.zeros((capacity, KEPT_TERMS), np.uint16),
        links=np.zeros((capacity, _INDEXED_TERMS), np.int32),
        heads=np.full(capacity * _BUCKETS_A_ROW, -1, np.int64),
        scores=np.zeros(capacity, np.float32),
    )


def doubled(memory: Memory) -> Memory:
    capacity = len(memory.live)
    larger = empty_memory(2 * capacity, memory.mixtures.shape[1], memory.sketches.shape[1])
    serials = np.arange(*memory.span)
    for name in set(Memory._fields) - {"span", "links", "heads", "scores"}:
        getattr(larger, name)[serials % (2 * capacity)] = getattr(memory, name)[serials % capacity]
    larger.span[:] = memory.span
    _index(larger, memory.span[OLDEST], memory.span[NEXT])
    return larger


@tight_kernel
def row_of(memory: Memory, serial: int) -> int:
    return serial & (len(memory.live) - 1)


@tight_kernel
def store(memory: Memory, vector: Vector, features: Features) -> int:
    """Remember an article, and return its serial. There must be room."""
    serial = int(memory.span[NEXT])
    row = row_of(memory, serial)
    memory.span[NEXT] += 1
    memory.live[row], memory.sizes[row] = 1, len(vector.ids)
    memory.days[row], memory.outlets[row] = features.day, features.outlet
    memory.lengths[row] = features.length
    for column in range(len(vector.ids)):
        memory.ids[row, column] = vector.ids[column]
        memory.weights[row, column] = vector.weights[column]
    for column in range(len(features.sketch)):
        memory.sketches[row, column] = features.sketch[column]
    for column in range(len(features.mixture)):
        memory.mixtures[row, column] = features.mixture[column]
    _index(memory, serial, serial + 1)
    return serial


@tight_kernel
def _index(memory: Memory, first: int, end: int) -> None:
    for serial in range(first, end):
        row = row_of(memory, serial)
        for column in range(min(memory.sizes[row], _INDEXED_TERMS)):
            bucket = memory.ids[row, column] & (len(memory.heads) - 1)
            posting, before = serial * _INDEXED_TERMS + column, memory.heads[bucket]
            remembered = before >= memory.span[OLDEST] * _INDEXED_TERMS
            memory.links[row, column] = posting - before if remembered else 0
            memory.heads[bucket] = posting


@kernel
def _new_probe() -> _Probe:
    return _Probe(np.zeros(_PROBE_SLOTS, np.uint8), np.zeros(KEPT_TERMS + 1, np.uint8))


@tight_kernel
def _load(probe: _Probe, ids: U32) -> None:
    for position in range(len(ids)):
        slot = ids[position] & (_PROBE_SLOTS - 1)
        probe.chained[position + 1] = probe.slots[slot]
        probe.slots[slot] = position + 1


@tight_kernel
def _cosine(probe: _Probe, ids: U32, weights: U16, memory: Memory, row: int) -> float:
    total = 0
    for column in range(memory.sizes[row]):
        term = memory.ids[np.uint64(row), np.uint64(column)]
        entry = probe.slots[np.uint64(term & (_PROBE_SLOTS - 1))]
        while entry:
            if ids[entry - 1] == term:
                total += int(weights[entry - 1]) * int(memory.weights[row, column])
            entry = probe.chained[entry]
    return total / WEIGHT_SCALE**2


@kernel
def cosines(memory: Memory, first: I64, second: I64) -> F64:
    """The similarity of each article in `first` to each in `second`."""
    result = np.empty((len(first), len(second)))
    symmetric = len(first) == len(second) and (first == second).all()
    probe = _new_probe()
    for a in range(len(first)):
        row = row_of(memory, first[a])
        ids, weights = memory.ids[row, : memory.sizes[row]], memory.weights[row]
        _load(probe, ids)
        for b in range(a + 1 if symmetric else len(second)):
            result[a, b] = _cosine(probe, ids, weights, memory, row_of(memory, second[b]))
            if symmetric:
                result[b, a] = result[a, b]
        for term in ids:
            probe.slots[term & (_PROBE_SLOTS - 1)] = 0
    return result


@tight_kernel
def _keep_best(serials: I64, ranks: F64, held: int, serial: int, rank: float) -> int:
    """Insert into a short list that is sorted best first, and return its length."""
    if held == len(ranks) and rank <= ranks[held - 1]:
        return held
    place = min(held, len(ranks) - 1)
    while place and ranks[place - 1] < rank:
        serials[place], ranks[place] = serials[place - 1], ranks[place - 1]
        place -= 1
    serials[place], ranks[place] = serial, rank
    return min(held + 1, len(ranks))


@tight_kernel
def _recency(memory: Memory, row: int, day: float) -> float:
    """Up to double for the same moment, so that old look-alikes do not fill the list."""
    return float(1 + 1 / (1 + 0.2 * abs(day - memory.days[row])))


@kernel
def _candidates(memory: Memory, vector: Vector, day: float) -> I64:
    """Walk the strongest terms' postings back in step, so that rare terms are read in full."""
    walking = min(len(vector.ids), _QUERY_TERMS)
    terms = np.arange(walking)
    postings = memory.heads[vector.ids[:walking] & (len(memory.heads) - 1)]
    first_posting = memory.span[OLDEST] * _INDEXED_TERMS
    touched = np.empty(_POSTINGS_READ + _QUERY_TERMS, np.int64)
    touches = read = 0
    while walking and read < _POSTINGS_READ:
        going_on = 0
        for walk in range(walking):
            posting, term = postings[walk], terms[walk]
            if posting < first_posting:
                continue
            serial, column = posting // _INDEXED_TERMS, posting % _INDEXED_TERMS
            row = row_of(memory, serial)
            if memory.ids[row, column] == vector.ids[term]:
                touched[touches] = serial
                touches += memory.scores[row] == 0
                memory.scores[row] += 1 + float(vector.weights[term]) * memory.weights[row, column]
            link = memory.links[row, column]
            postings[going_on], terms[going_on] = posting - link, term
            going_on += link > 0
        read += walking
        walking = going_on
    serials, ranks, held = np.empty(_COMPARED, np.int64), np.empty(_COMPARED), 0
    for serial in touched[:touches]:
        row = row_of(memory, serial)
        rank = memory.scores[row] * _recency(memory, row, day)
        memory.scores[row] = 0
        if memory.live[row] and (held < _COMPARED or rank > ranks[-1]):
            held = _keep_best(serials, ranks, held, serial, rank)
    return serials[:held]


@kernel
def search(memory: Memory, vector: Vector, features: Features) -> Neighbours:
    probe = _new_probe()
    _load(probe, vector.ids)
    serials, ranks, held = np.empty(NEIGHBOURS, np.int64), np.empty(NEIGHBOURS), 0
    for serial in _candidates(memory, vector, features.day):
        row = row_of(memory, serial)
        cosine = _cosine(probe, vector.ids, vector.weights, memory, row)
        held = _keep_best(
            serials, ranks, held, serial, cosine * _recency(memory, row, features.day)
        )
    found = Neighbours(serials[:held], ranks[:held], np.empty(held), np.empty(held))
    for index in range(held):
        row = row_of(memory, serials[index])
        found.similarities[index] /= _recency(memory, row, features.day)
        found.gaps[index] = abs(features.day - memory.days[row])
        overlap = 0
        for topic in range(len(features.mixture)):
            overlap += int(features.mixture[topic]) * int(memory.mixtures[row, topic])
        found.topic_overlaps[index] = overlap / 255**2 if overlap else -1.0
    return found


@kernel
def shared_weight(memory: Memory, vector: Vector, serials: I64) -> F64:
    """What each term of `vector` adds to its similarity with these articles."""
    probe = _new_probe()
    _load(probe, vector.ids)
    shares = np.zeros(len(vector.ids))
    for serial in serials:
        row = row_of(memory, serial)
        for column in range(memory.sizes[row]):
            entry = probe.slots[memory.ids[row, column] & (_PROBE_SLOTS - 1)]
            while entry and vector.ids[entry - 1] != memory.ids[row, column]:
                entry = probe.chained[entry]
            if entry:
                shares[entry - 1] += float(vector.weights[entry - 1]) * memory.weights[row, column]
    return shares
