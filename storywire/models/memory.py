"""Remembered articles.

Articles are numbered in order of arrival. The one with serial s lies in row s mod capacity.
"""

from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F32, F64, I64, U8, U16, U32, tight_kernel
from storywire.models.weighting import KEPT_TERMS, Vector

OLDEST, NEXT = 0, 1
TAGS = 8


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
    tags: U32  # its strongest names, then its strongest words; see `tags`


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
        tags=np.zeros((capacity, 2 * TAGS), np.uint32),
    )


def doubled(memory: Memory) -> Memory:
    capacity = len(memory.live)
    larger = empty_memory(2 * capacity, memory.mixtures.shape[1], memory.sketches.shape[1])
    serials = np.arange(*memory.span)
    for name in set(Memory._fields) - {"span"}:
        getattr(larger, name)[serials % (2 * capacity)] = getattr(memory, name)[serials % capacity]
    larger.span[:] = memory.span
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
    return serial


@tight_kernel
def erase(memory: Memory, serial: int) -> None:
    """Blank a forgotten article's row, which then takes no room in a snapshot."""
    row = row_of(memory, serial)
    memory.ids[row], memory.weights[row], memory.tags[row] = 0, 0, 0
    memory.sketches[row], memory.mixtures[row] = 0, 0


@tight_kernel
def recency(day: float, other_day: float) -> float:
    """Up to double for the same moment, so that old look-alikes do not fill a list of the best."""
    return 1 + 1 / (1 + 0.2 * abs(day - other_day))
