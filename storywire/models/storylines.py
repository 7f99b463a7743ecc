"""One desk's storyline model: the state that the kernels share, and its growth and forgetting."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from storywire.models import memory as articles
from storywire.models import partition as stories
from storywire.models import rcrp, tags
from storywire.models.assignment import Arrival, Decision, Rules, assign, empty_tuning
from storywire.models.index import FULL, TERMS_USED, Index, index_of
from storywire.models.intake import Intake, take_in
from storywire.models.kernel import F64, I64, kernel
from storywire.models.memory import NEXT, OLDEST, Features, Memory
from storywire.models.particles import (
    END,
    FIRST,
    NO_STORY,
    announced,
    empty_particles,
    settle_first,
)
from storywire.models.partition import JOURNALLED, SLOTS_USED, Partition
from storywire.models.similarity import NEIGHBOURS, cosines
from storywire.models.smc import effective_sample_size
from storywire.models.weighting import Background, Terms, Weighting, empty_background

_FIRST_CAPACITY = 256


class Shape(NamedTuple):
    """The settings that the state's layout depends on."""

    particles: int
    window: int
    window_epochs: int
    epoch_days: float
    topics: int
    sketch_bytes: int


def empty_partition(shape: Shape, capacity: int, seed: int) -> Partition:
    return Partition(
        stories.empty_members(capacity),
        empty_particles(
            shape.particles, shape.window, NEIGHBOURS, capacity, shape.window_epochs, seed
        ),
    )


@kernel
def forget(partition: Partition, first: int, end: int) -> None:
    """Take the articles with these serials out of their stories."""
    for serial in range(first, end):
        if announced(partition.particles, serial) != NO_STORY:
            stories.reassign(partition, serial, NO_STORY)
    while partition.particles.span[FIRST] < end:
        settle_first(partition.particles)


@dataclass
class StorylineModel:
    shape: Shape
    memory: Memory
    background: Background
    partition: Partition
    tuning: F64

    @classmethod
    def start(cls, shape: Shape, seed: int) -> Self:
        return cls(
            shape,
            articles.empty_memory(_FIRST_CAPACITY, shape.topics, shape.sketch_bytes),
            empty_background(),
            empty_partition(shape, _FIRST_CAPACITY, seed),
            empty_tuning(),
        )

    @cached_property
    def index(self) -> Index:
        return index_of(self.memory, 0)

    def take_in(
        self, weighting: Weighting, terms: Terms, features: Features, was_original: bool = False
    ) -> Intake:
        span = self.memory.span
        if span[NEXT] - span[OLDEST] == len(self.memory.live):
            self.grow()
        index, memory = self.index, self.memory
        intake = take_in(index, memory, self.background, weighting, terms, features, was_original)
        if index.tallies[FULL]:
            self.index = index_of(memory, int(index.tallies[TERMS_USED]) // 2)
        return intake

    def grow(self) -> None:
        self.partition = stories.doubled(self.partition, np.arange(*self.memory.span))
        self.memory = articles.doubled(self.memory)
        self.index = self.index._replace(scores=np.zeros(len(self.memory.live), np.uint32))

    def arrival(self, intake: Intake, features: Features) -> Arrival:
        return Arrival(int(features.day // self.shape.epoch_days), intake.mass, features.length)

    def assign(
        self, rules: Rules, intake: Intake, features: Features
    ) -> tuple[Decision, list[list[int]]]:
        """Place the original that was just taken in. Also returns the journal of changes."""
        arrival = self.arrival(intake, features)
        decision = assign(
            self.partition, self.memory, self.tuning, rules, arrival, intake.neighbours
        )
        members = self.partition.members
        return decision, members.journal[: members.tallies[JOURNALLED]].tolist()

    def describe(self, intake: Intake, terms: Terms, spellings: str) -> list[str]:
        """Once the article has its story: why it is there, as names and words, and its tags."""
        encoded = np.frombuffer(bytearray(spellings, "utf-8"), np.uint8)
        text = tags.describe(self.memory, self.partition.particles.story_of, intake, terms, encoded)
        return str(text.data, "utf-8").split("\t")

    def profile(self, serials: list[int], least_share: float) -> list[list[tuple[int, int]]]:
        """The three lists of pairs that `tags.profile` gives."""
        found = tags.profile(
            self.memory.tags, self.memory.mixtures, np.array(serials, np.int64), least_share
        )
        numbers = iter(found.tolist())
        return [list(islice(zip(numbers, numbers, strict=True), count)) for count in numbers]

    def withdraw(self, serial: int) -> None:
        self.memory.live[serial % len(self.memory.live)] = 0
        stories.reassign(self.partition, serial, NO_STORY)

    def forget_before(self, serial: int) -> None:
        forget(self.partition, self.memory.span[OLDEST], serial)
        for forgotten in range(self.memory.span[OLDEST], serial):
            articles.erase(self.memory, forgotten)
        self.memory.span[OLDEST] = serial

    def latest_members(self, story: int, most: int) -> I64:
        return stories.latest_members(self.partition.members, story, most)

    def typicality(self, serials: I64, among: I64) -> F64:
        """Each article's mean similarity to the others in `among`."""
        others = serials[:, None] != among
        similarities = cosines(self.memory, serials, among) * others
        return np.asarray(similarities.sum(axis=1) / np.maximum(others.sum(axis=1), 1))

    @property
    def effective_sample_size(self) -> float:
        return effective_sample_size(self.partition.particles)

    def duplicate(self, serial: int) -> int:
        """Remember an article a second time. `impose` must follow."""
        if self.memory.span[NEXT] - self.memory.span[OLDEST] == len(self.memory.live):
            self.grow()
        memory, members = self.memory, self.partition.members
        copy, capacity = int(memory.span[NEXT]), len(memory.live)
        for column in (*memory[1:], members.masses):
            column[copy % capacity] = column[serial % capacity]
        memory.span[NEXT] += 1
        return copy

    def impose(self, slots: dict[int, int], seed: int) -> None:
        """Put these serials in these stories, numbered from zero, and all others in none."""
        capacity, (old, particles) = len(self.memory.live), self.partition
        members = stories.empty_members(capacity)._replace(masses=old.masses)
        members.tallies[SLOTS_USED] = max(slots.values(), default=-1) + 1
        particles.story_of[:], self.memory.live[:] = NO_STORY, 0
        for serial, slot in sorted(slots.items()):
            particles.story_of[serial % capacity], self.memory.live[serial % capacity] = slot, 1
            stories.link(members, serial, slot)
        self.partition, self.index = Partition(members, particles), index_of(self.memory, 0)
        self.reshape(self.shape, seed)

    def reshape(self, shape: Shape, seed: int) -> None:
        """Adopt other settings: count the announced stories anew, with every particle on them."""
        memory, (members, old) = self.memory, self.partition
        capacity = len(memory.live)
        if shape.topics != self.shape.topics:
            self.memory = memory._replace(mixtures=np.zeros((capacity, shape.topics), np.uint8))
        particles = empty_partition(shape, capacity, seed).particles._replace(story_of=old.story_of)
        particles.span[FIRST] = particles.span[END] = memory.span[NEXT]
        members.epochs[:] = memory.days // shape.epoch_days
        for row in np.arange(*memory.span) % capacity:
            if (story := old.story_of[row]) != NO_STORY:
                rcrp.count_in(particles.settled, story, members.epochs[row], members.masses[row])
        self.shape, self.partition = shape, Partition(members, particles)
