"""Merge and split moves, which single-article moves cannot make.

Both ask how alike two groups of articles are, against how alike each is within. The ratio means
the same for snippets and for full texts. It uses means over all pairs, so one round-up article
cannot weld two stories together.
"""

import math
from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F64, I64, kernel
from storywire.models.memory import Memory, row_of
from storywire.models.particles import END, announced
from storywire.models.partition import (
    SPLIT,
    Partition,
    latest_members,
    merge,
    move,
    new_story,
    record,
)
from storywire.models.similarity import Neighbours, cosines

_SPLIT_SAMPLE = 32
_MERGE_SAMPLE = 16
_SMALLEST_PART = 3
# Any story can be cut into halves about this alike, so no fit may ask for more.
_HIGHEST_BAR = 0.75
_BREAKAWAY_CLOSENESS = 2.0
_SPLIT_REACH = 256  # older articles stay where they are, which bounds a split's cost


class Cohesion(NamedTuple):
    cohesion_bar: float
    cohesion_length: float
    cohesion_level: float
    split_caution: float
    merge_margin: float
    merge_caution: float
    merge_gap: float


@kernel
def _mean_between(similarities: F64, first: I64, second: I64) -> float:
    """The mean over pairs of different articles, kept off zero."""
    total, pairs = 0.0, 0
    for a in first:
        for b in second:
            if a != b:
                total += similarities[a, b]
                pairs += 1
    return total / max(pairs, 1) + 0.01


@kernel
def affinity(
    rule: Cohesion, memory: Memory, serials: I64, similarities: F64, first: I64, second: I64
) -> float:
    """Above zero if two groups, as places in `serials`, look like one story."""
    across = _mean_between(similarities, first, second)
    within = _mean_between(similarities, first, first) * _mean_between(similarities, second, second)
    length = 0.0
    for group in (first, second):
        for place in group:
            length += memory.lengths[row_of(memory, serials[place])] / (2 * len(group))
    bar = rule.cohesion_bar + rule.cohesion_length * length
    bar -= rule.cohesion_level * math.log(across / 0.15)
    return math.log(across / math.sqrt(within)) - min(bar, math.log(_HIGHEST_BAR))


@kernel
def _affinity_of(rule: Cohesion, memory: Memory, ours: I64, theirs: I64) -> float:
    sample = np.concatenate((ours, theirs))
    first, second = np.arange(len(ours)), np.arange(len(ours), len(sample))
    return affinity(rule, memory, sample, cosines(memory, sample, sample), first, second)


@kernel
def _bisect(similarities: F64) -> tuple[I64, I64]:
    """Two groups, by the signs of the modularity matrix's leading eigenvector."""
    size = len(similarities)
    means = np.empty(size)
    for a in range(size):
        means[a] = (similarities[a].sum() - similarities[a, a]) / (size - 1)
    overall = means.mean() + 1e-9
    modularity = np.empty((size, size))
    for a in range(size):
        for b in range(size):
            observed = means[a] + 0.1 if a == b else similarities[a, b]
            modularity[a, b] = observed - means[a] * means[b] / overall
    vector, product = modularity[size - 1].copy(), np.empty(size)
    for _ in range(10):
        product[:] = 0.0
        for a in range(size):
            for b in range(size):
                product[b] += modularity[a, b] * vector[a]
        vector = product / (np.abs(product).max() + 1e-12)
    return np.flatnonzero(vector > 0), np.flatnonzero(vector <= 0)


@kernel
def try_split(partition: Partition, memory: Memory, rule: Cohesion, story: int) -> bool:
    """Split the story if its latest articles are two groups. The larger part keeps the slot."""
    members = partition.members
    size = members.sizes[story]
    if size < 2 * _SMALLEST_PART or (size > 16 and size % 4):
        return False
    sample = latest_members(members, story, _SPLIT_SAMPLE)
    similarities = cosines(memory, sample, sample)
    first, second = _bisect(similarities)
    smaller = min(len(first), len(second))
    if smaller < _SMALLEST_PART:
        return False
    if affinity(rule, memory, sample, similarities, first, second) > -rule.split_caution / smaller:
        return False

    reached = latest_members(members, story, _SPLIT_REACH)
    older = len(reached) - len(sample)
    in_first = np.zeros(len(reached), np.bool_)
    in_first[older + first] = True
    to_sample = cosines(memory, reached[:older], sample)
    first_scale = math.sqrt(_mean_between(similarities, first, first))
    second_scale = math.sqrt(_mean_between(similarities, second, second))
    for index in range(older):
        row = to_sample[index]
        in_first[index] = row[first].mean() / first_scale > row[second].mean() / second_scale
    leaving = in_first != in_first[0] if 2 * in_first.sum() == len(reached) else in_first
    if 2 * leaving.sum() > len(reached):
        leaving = ~leaving
    _split_off(partition, story, reached[leaving])
    return True


@kernel
def try_breakaway(
    partition: Partition, memory: Memory, rule: Cohesion, story: int, near: Neighbours
) -> bool:
    """Split the newest article and its close neighbours off a large story, if they stand apart.

    A small story that was swallowed would never show in a sample of a large one's articles.
    """
    members, particles = partition
    if members.sizes[story] <= _SPLIT_REACH:
        return False
    close = near.similarities > _BREAKAWAY_CLOSENESS * near.similarities.mean()
    for index, serial in enumerate(near.serials):
        close[index] &= announced(particles, serial) == story
    if not close.any():
        return False
    group = np.append(near.serials[close], particles.span[END] - 1)
    others = np.array([s for s in latest_members(members, story, _SPLIT_SAMPLE) if s not in group])
    if _affinity_of(rule, memory, group, others) > -rule.split_caution / len(group):
        return False
    _split_off(partition, story, group)
    return True


@kernel
def _split_off(partition: Partition, story: int, leaving: I64) -> None:
    offshoot = new_story(partition.members)
    record(partition.members, SPLIT, story, offshoot, -1)
    for serial in leaving:
        move(partition, serial, offshoot)


@kernel
def try_merge(partition: Partition, memory: Memory, rule: Cohesion, story: int, rival: int) -> bool:
    """Merge two stories if they look like one. The larger, or else the older, survives."""
    members = partition.members
    sizes = members.sizes
    smaller = min(sizes[story], sizes[rival], _SPLIT_SAMPLE)
    if smaller < 2:
        return False
    ours = latest_members(members, story, _MERGE_SAMPLE)
    theirs = latest_members(members, rival, _MERGE_SAMPLE)
    gap = abs(memory.days[row_of(memory, ours[-1])] - memory.days[row_of(memory, theirs[-1])])
    needed = rule.merge_margin + rule.merge_caution / smaller + rule.merge_gap * math.log1p(gap)
    if _affinity_of(rule, memory, ours, theirs) <= needed:
        return False
    if sizes[story] > sizes[rival] or (sizes[story] == sizes[rival] and ours[0] < theirs[0]):
        merge(partition, rival, story)
    else:
        merge(partition, story, rival)
    return True
