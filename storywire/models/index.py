"""The inverted index: for each term, the remembered articles in which it is among the strongest.

A term's postings lie together, oldest first, and move to the end of the pool when they outgrow
their place. A full index is built again from the articles, so snapshots leave it out.
"""

from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F64, I64, U8, U32, kernel, tight_kernel
from storywire.models.lanes import prefetch
from storywire.models.memory import NEXT, OLDEST, Memory, recency, row_of
from storywire.models.weighting import Vector

BASE, TERMS_USED, POOL_USED, FULL = range(4)

_TERM, _START, _LENGTH, _ROOM = range(4)
_INDEXED_TERMS = 32
_QUERY_TERMS = 48
_POSTINGS_READ = 16_000  # a search's whole budget, so that its cost does not grow with the stream
_SMALLEST = 1 << 12


class Index(NamedTuple):
    tallies: I64  # the BASE serial, how much of the table and the pool is used, and whether FULL
    lists: U32  # a hash table; a row with no room is empty
    serials: U32  # less the base
    weights: U8
    scores: U32  # scratch, by the memory's rows; all zero between searches


def index_of(memory: Memory, terms_expected: int) -> Index:
    slots = max(1 << (3 * terms_expected).bit_length(), _SMALLEST)
    while 5 * (terms := _count(memory, lists := np.zeros((slots, 4), np.uint32))) > 2 * slots:
        slots *= 2
    room = lists[:, _ROOM]
    room += room // 4
    lists[:, _START] = np.cumsum(room) - room
    used = int(room.sum())
    size = used * 7 // 4 + _SMALLEST
    tallies = np.array([memory.span[OLDEST], terms, used, 0])
    scores = np.zeros(len(memory.live), np.uint32)
    index = Index(tallies, lists, np.empty(size, np.uint32), np.empty(size, np.uint8), scores)
    enter(index, memory, memory.span[OLDEST], memory.span[NEXT])
    return index


@tight_kernel
def _slot_of(lists: U32, term: np.uint32) -> np.uint64:
    mask = np.uint64(len(lists) - 1)
    slot = np.uint64(term) & mask
    while lists[slot, _ROOM] and lists[slot, _TERM] != term:
        slot = (slot + np.uint64(1)) & mask
    return slot


@tight_kernel
def _count(memory: Memory, lists: U32) -> int:
    """Give each term room for its postings, and return the number of terms. Stops at half full."""
    terms = 0
    for serial in range(memory.span[OLDEST], memory.span[NEXT]):
        row = row_of(memory, serial)
        for column in range(min(memory.sizes[row], _INDEXED_TERMS)):
            slot = _slot_of(lists, memory.ids[row, column])
            terms += lists[slot, _ROOM] == 0
            lists[slot, _TERM] = memory.ids[row, column]
            lists[slot, _ROOM] += 1
        if 2 * terms > len(lists):
            break
    return terms


@tight_kernel
def enter(index: Index, memory: Memory, first: int, end: int) -> None:
    """Post the articles with these serials, or else mark the index FULL."""
    tallies, lists = index.tallies, index.lists
    for serial in range(first, end):
        row = row_of(memory, serial)
        for column in range(min(memory.sizes[row], _INDEXED_TERMS)):
            slot = _slot_of(lists, memory.ids[row, column])
            start, length = int(lists[slot, _START]), int(lists[slot, _LENGTH])
            if length == lists[slot, _ROOM]:
                moved, room = tallies[POOL_USED], max(2 * length, 1)
                tallies[TERMS_USED] += length == 0
                tallies[POOL_USED] += room
                if moved + room > len(index.serials) or 4 * tallies[TERMS_USED] > 3 * len(lists):
                    tallies[FULL] = 1
                    return
                for offset in range(length):
                    index.serials[moved + offset] = index.serials[start + offset]
                    index.weights[moved + offset] = index.weights[start + offset]
                start = moved
                lists[slot, _TERM], lists[slot, _START] = memory.ids[row, column], start
                lists[slot, _ROOM] = room
            index.serials[start + length] = serial - tallies[BASE]
            index.weights[start + length] = max(memory.weights[row, column] >> 8, 1)
            lists[slot, _LENGTH] += 1


@kernel
def candidates(index: Index, memory: Memory, vector: Vector, day: float, most: int) -> I64:
    """The live articles that share most weight with the vector in the postings that are read."""
    starts, ends = _reach(index, memory, vector)
    scores, serials, base = index.scores, index.serials, index.tallies[BASE]
    offset, mask = np.uint64(base), np.uint64(len(scores) - 1)
    touched, touches = np.empty((ends - starts).sum() + 1, np.uint32), np.uint64(0)
    for term in range(len(starts)):
        weight = np.uint32(max(vector.weights[term] >> 8, 1))
        for posting in range(np.uint64(starts[term]), np.uint64(ends[term])):
            row = (serials[posting] + offset) & mask
            touched[touches] = serials[posting]
            touches += np.uint64(scores[row] == 0)
            scores[row] += weight * index.weights[posting]
    best = np.zeros(most, np.int64)  # a heap of ranks, each with its serial in the low bits
    for serial in touched[:touches]:
        row = (serial + offset) & mask
        score, scores[row] = scores[row], 0
        if 2 * score >= best[0] >> 32:
            rank = int(score * recency(memory.days[row], day)) << 32 | serial
            if rank > best[0] and memory.live[row]:
                _replace_least(best, rank)
    return np.asarray((best[best > 0] & 0xFFFFFFFF) + base)


@kernel
def _reach(index: Index, memory: Memory, vector: Vector) -> tuple[I64, I64]:
    """The postings to read for each of the strongest terms: the newest, if not all."""
    lists, count = index.lists, min(len(vector.ids), _QUERY_TERMS)
    for term in vector.ids[:count]:
        prefetch(lists, 4 * (term & (len(lists) - 1)))
    starts, ends = np.empty((2, count), np.int64)
    oldest = memory.span[OLDEST] - index.tallies[BASE]
    for term in range(count):
        slot = _slot_of(lists, vector.ids[term])
        starts[term] = lists[slot, _START]
        ends[term] = starts[term] + lists[slot, _LENGTH]
        prefetch(index.serials, starts[term])
        prefetch(index.weights, starts[term])
    for term in range(count if oldest else 0):
        starts[term] += np.searchsorted(index.serials[starts[term] : ends[term]], oldest)
    claims = vector.weights[:count].astype(np.float64) ** 2 + 1
    return ends - _shared_out(ends - starts, claims), ends


@kernel
def _shared_out(lengths: I64, claims: F64) -> I64:
    """Divide the budget in proportion to the claims, passing on what short lists do not need."""
    if lengths.sum() <= _POSTINGS_READ:
        return lengths
    level = 0.0
    while True:
        budget, claimed = _POSTINGS_READ, 0.0
        for term, length in enumerate(lengths):
            if length <= level * claims[term]:
                budget -= length
            else:
                claimed += claims[term]
        if not budget / claimed > level:
            return np.minimum(lengths, level * claims).astype(np.int64)
        level = budget / claimed


@tight_kernel
def _replace_least(heap: I64, value: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += int(heap[min(child + 1, len(heap) - 1)] < heap[child])
        if heap[child] >= value:
            break
        heap[place], place = heap[child], child
    heap[place] = value
