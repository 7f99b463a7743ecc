"""The announced stories: who is in each, and a journal of every change of mind.

A change made here is imposed on all particles.
"""

from typing import NamedTuple

import numpy as np

from storywire.models import rcrp
from storywire.models.kernel import F64, I32, I64, kernel, tight_kernel
from storywire.models.particles import (
    FIRST,
    NO_STORY,
    Particles,
    announced,
    new_label,
    place_of,
    rename,
)

# The journal's rows are (kind, from story, to story, serial).
MOVED, MERGED, SPLIT = range(3)
SLOTS_USED, SLOTS_FREE, JOURNALLED = range(3)
JOURNAL_ROWS = 512
_RECENT = 32
_NOBODY = -1


class Members(NamedTuple):
    # By article. A story's articles are a linked list, in the order in which they joined.
    earlier: I64
    later: I64
    epochs: I64
    masses: F64
    # By story.
    latest: I64
    sizes: I32
    free_slots: I32
    tallies: I64
    journal: I64


class Partition(NamedTuple):
    members: Members
    particles: Particles


def empty_members(capacity: int) -> Members:
    return Members(
        earlier=np.zeros(capacity, np.int64),
        later=np.zeros(capacity, np.int64),
        epochs=np.zeros(capacity, np.int64),
        masses=np.zeros(capacity),
        latest=np.zeros(capacity, np.int64),
        sizes=np.zeros(capacity, np.int32),
        free_slots=np.zeros(capacity, np.int32),
        tallies=np.zeros(3, np.int64),
        journal=np.zeros((JOURNAL_ROWS, 4), np.int64),
    )


def doubled(partition: Partition, serials: I64) -> Partition:
    """The same partition with room for twice the articles. `serials` are those remembered."""
    members, particles = partition
    capacity = len(members.sizes)
    old_rows, new_rows = serials % capacity, serials % (2 * capacity)
    larger = empty_members(2 * capacity)._replace(tallies=members.tallies)
    for name in ("earlier", "later", "epochs", "masses"):
        getattr(larger, name)[new_rows] = getattr(members, name)[old_rows]
    for name in ("latest", "sizes", "free_slots"):
        getattr(larger, name)[:capacity] = getattr(members, name)
    story_of = np.full(2 * capacity, NO_STORY, np.int32)
    story_of[new_rows] = particles.story_of[old_rows]
    settled = rcrp.doubled(particles.settled)
    return Partition(larger, particles._replace(story_of=story_of, settled=settled))


@tight_kernel
def _row(members: Members, serial: int) -> int:
    return serial & (len(members.sizes) - 1)


@tight_kernel
def new_story(members: Members) -> int:
    if members.tallies[SLOTS_FREE]:
        members.tallies[SLOTS_FREE] -= 1
        return int(members.free_slots[members.tallies[SLOTS_FREE]])
    members.tallies[SLOTS_USED] += 1
    return int(members.tallies[SLOTS_USED] - 1)


@tight_kernel
def link(members: Members, serial: int, story: int) -> None:
    before = members.latest[story] if members.sizes[story] else _NOBODY
    members.earlier[_row(members, serial)], members.later[_row(members, serial)] = before, _NOBODY
    if before != _NOBODY:
        members.later[_row(members, before)] = serial
    members.latest[story] = serial
    members.sizes[story] += 1


@tight_kernel
def _unlink(members: Members, serial: int, story: int) -> None:
    before, after = members.earlier[_row(members, serial)], members.later[_row(members, serial)]
    if before != _NOBODY:
        members.later[_row(members, before)] = after
    if after != _NOBODY:
        members.earlier[_row(members, after)] = before
    else:
        members.latest[story] = before
    members.sizes[story] -= 1


@tight_kernel
def announce(partition: Partition, serial: int, story: int) -> None:
    """Give the newest article its first story. The particles keep their own opinions."""
    members, particles = partition
    row, place = _row(members, serial), place_of(particles, serial)
    members.epochs[row] = particles.window.epochs[place]
    members.masses[row] = particles.window.masses[place]
    particles.story_of[row] = particles.labels[-1, place] = story
    link(members, serial, story)


@tight_kernel
def reassign(partition: Partition, serial: int, story: int) -> None:
    """Put an article into a story, or with NO_STORY take it out. An emptied slot is freed."""
    members, particles = partition
    row, old = _row(members, serial), announced(particles, serial)
    particles.story_of[row] = story
    _unlink(members, serial, old)
    if story != NO_STORY:
        link(members, serial, story)
    if serial >= particles.span[FIRST]:
        for particle in range(len(particles.labels)):
            particles.labels[particle, place_of(particles, serial)] = story
    else:
        rcrp.count_out(particles.settled, old, members.epochs[row], members.masses[row])
        if story != NO_STORY:
            rcrp.count_in(particles.settled, story, members.epochs[row], members.masses[row])
    if members.sizes[old] == 0:
        rename(particles, old, story if story != NO_STORY else new_label(particles))
        members.free_slots[members.tallies[SLOTS_FREE]] = old
        members.tallies[SLOTS_FREE] += 1


@tight_kernel
def record(members: Members, kind: int, source: int, destination: int, serial: int) -> None:
    entry = members.journal[members.tallies[JOURNALLED]]
    entry[0], entry[1], entry[2], entry[3] = kind, source, destination, serial
    members.tallies[JOURNALLED] += 1


@kernel
def latest_members(members: Members, story: int, most: int) -> I64:
    """The articles that joined last, in order of joining."""
    serials = np.empty(min(most, members.sizes[story]), np.int64)
    serial = members.latest[story]
    for index in range(len(serials) - 1, -1, -1):
        serials[index] = serial
        serial = members.earlier[_row(members, serial)]
    return serials


@kernel
def merge(partition: Partition, absorbed: int, survivor: int) -> None:
    members = partition.members
    recent = np.concatenate(
        (latest_members(members, absorbed, _RECENT), latest_members(members, survivor, _RECENT))
    )
    for serial in latest_members(members, absorbed, members.sizes[absorbed]):
        reassign(partition, serial, survivor)
    # The list must still end with the newest articles, whichever story they came from.
    for index in np.argsort(recent, kind="mergesort"):
        _unlink(members, recent[index], survivor)
        link(members, recent[index], survivor)
    record(members, MERGED, absorbed, survivor, _NOBODY)


@kernel
def move(partition: Partition, serial: int, story: int) -> None:
    """Move an article. If it is all of its story, that is a merge, so the old id resolves."""
    old = announced(partition.particles, serial)
    if partition.members.sizes[old] == 1:
        merge(partition, old, story)
    else:
        reassign(partition, serial, story)
        record(partition.members, MOVED, old, story, serial)
