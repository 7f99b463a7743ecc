"""Cosines between articles, and the search for a new article's neighbours."""

from typing import NamedTuple

import numpy as np

from storywire.models.index import Index, candidates
from storywire.models.kernel import F64, I64, U8, U16, U32, kernel, tight_kernel
from storywire.models.lanes import prefetch
from storywire.models.memory import Features, Memory, recency, row_of
from storywire.models.weighting import KEPT_TERMS, WEIGHT_SCALE, Vector

NEIGHBOURS = 32

_COMPARED = 64
_PROBE_SLOTS = 4096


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


@tight_kernel
def _fetch(memory: Memory, serials: I64) -> None:
    """In a large memory these rows are out of the cache, and waiting for each in turn is slow."""
    for serial in serials:
        row = row_of(memory, serial)
        for column in range(0, memory.sizes[row], 16):
            prefetch(memory.ids, row * KEPT_TERMS + column)
            prefetch(memory.weights, row * KEPT_TERMS + column)
        prefetch(memory.mixtures, row * memory.mixtures.shape[1])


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
    place = held
    while place and (ranks[place - 1], serials[place - 1]) < (rank, serial):  # ties go to the newer
        if place < len(ranks):
            serials[place], ranks[place] = serials[place - 1], ranks[place - 1]
        place -= 1
    if place < len(ranks):
        serials[place], ranks[place] = serial, rank
    return min(held + 1, len(ranks))


@kernel
def search(index: Index, memory: Memory, vector: Vector, features: Features) -> Neighbours:
    probe = _new_probe()
    _load(probe, vector.ids)
    serials, ranks, held = np.empty(NEIGHBOURS, np.int64), np.empty(NEIGHBOURS), 0
    compared = candidates(index, memory, vector, features.day, _COMPARED)
    _fetch(memory, compared)
    for serial in compared:
        row = row_of(memory, serial)
        cosine = _cosine(probe, vector.ids, vector.weights, memory, row)
        rank = cosine * recency(memory.days[row], features.day)
        held = _keep_best(serials, ranks, held, serial, rank)
    found = Neighbours(serials[:held], ranks[:held], np.empty(held), np.empty(held))
    for place in range(held):
        row = row_of(memory, serials[place])
        found.similarities[place] /= recency(memory.days[row], features.day)
        found.gaps[place] = abs(features.day - memory.days[row])
        overlap = 0
        for topic in range(len(features.mixture)):
            overlap += int(features.mixture[topic]) * int(memory.mixtures[row, topic])
        found.topic_overlaps[place] = overlap / 255**2 if overlap else -1.0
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
