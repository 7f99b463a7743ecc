"""One article's way through the storyline model, from its neighbours to an announced story."""

import math
from typing import NamedTuple

import numpy as np

from storywire.models import smc
from storywire.models.kernel import F64, I64, kernel
from storywire.models.memory import Memory
from storywire.models.particles import (
    END,
    FIRST,
    NO_STORY,
    Particles,
    Target,
    announced,
    label_of,
    move_gain,
    rename,
)
from storywire.models.partition import JOURNALLED, Partition, announce, move, new_story
from storywire.models.regroup import Cohesion, try_breakaway, try_merge, try_split
from storywire.models.similarity import NEIGHBOURS, Neighbours

_CROWD_STORIES = 2
_UNLISTED = 0.4
_SENTENCE_LENGTH = math.log(14 / 100)
_BREVITY_DISCOUNT = 0.35
_TUNING_MEMORY = 0.998
_REVISITED = 3
_PRUNING = 0.02
_RIVAL_STRENGTH = 0.05


class Likelihood(NamedTuple):
    kernel_power: float
    time_discount: float
    time_discount_length: float
    time_discount_crowding: float
    topic_weight: float
    concentration: float  # γ
    concentration_length: float
    concentration_tuning: float
    crowding: float


class Rules(NamedTuple):
    likelihood: Likelihood
    target: Target
    cohesion: Cohesion
    resample_below: float
    rejuvenation_moves: int
    move_margin: float
    regroup: bool


class Arrival(NamedTuple):
    epoch: int
    mass: float
    length: float


class Decision(NamedTuple):
    story: int
    founded: bool
    log_odds: float
    rival: int  # the nearest other story, or NO_STORY


def empty_tuning() -> F64:
    """Decayed counts of the articles that founded a story, and of those that joined one."""
    return np.full(2, 5.0)


@kernel
def _crowd(particles: Particles, near: Neighbours) -> float:
    """How much the article resembles its second and third nearest stories, as a log.

    That is what chance resemblance looks like here, which the nearest story has to beat.
    """
    stories, best = np.full(_CROWD_STORIES + 1, NO_STORY), np.zeros(_CROWD_STORIES + 1)
    if len(near.serials) == NEIGHBOURS:  # further stories lie beyond the end of the list
        best[:] = _UNLISTED * near.similarities.min()
    found = 0
    for index in np.argsort(-near.similarities, kind="mergesort"):
        story = announced(particles, near.serials[index])
        if found < len(stories) and story not in stories[:found]:
            stories[found], best[found] = story, near.similarities[index]
            found += 1
    return math.log((best[1:].mean() + 0.02) / 0.15)


@kernel
def _evidence(
    particles: Particles, rule: Likelihood, tuning: F64, arrival: Arrival, near: Neighbours
) -> smc.Evidence:
    crowd = _crowd(particles, near)
    # Between bare headlines, one word shared by chance is already a high similarity.
    brevity = min(max(_SENTENCE_LENGTH - arrival.length, 0.0), 1.0)
    # Time counts for more with a long text, and on a subject that is always in the news.
    discount = (
        rule.time_discount
        + rule.time_discount_length * arrival.length
        + rule.time_discount_crowding * crowd
    )
    informative = near.topic_overlaps[near.topic_overlaps >= 0]
    usual_overlap = informative.sum() / max(len(informative), 1)
    discount = max(discount, 0.0) + _BREVITY_DISCOUNT * brevity
    kernels = np.empty(len(near.serials))
    for index in range(len(kernels)):
        closeness = math.log(near.similarities[index] + 0.01)
        closeness -= discount * math.log1p(near.gaps[index])
        if near.topic_overlaps[index] >= 0:
            closeness += rule.topic_weight * (near.topic_overlaps[index] - usual_overlap)
        kernels[index] = math.exp(rule.kernel_power * closeness)
    founding = (
        math.log(rule.concentration)
        + rule.concentration_length * arrival.length
        + rule.concentration_tuning * math.log((tuning[0] + 1) / (tuning[1] + 1))
        + rule.crowding * crowd
        + brevity
    )
    order = np.argsort(-kernels, kind="mergesort")
    return smc.Evidence(arrival.epoch, arrival.mass, founding, near.serials[order], kernels[order])


@kernel
def _choose(particles: Particles, evidence: smc.Evidence, posterior: F64) -> Decision:
    """The announced story that has the most posterior probability."""
    degree = len(evidence.neighbours)
    stories = np.full(degree + 1, NO_STORY)
    totals = np.zeros(degree + 1)
    totals[degree] = posterior[degree]
    for index in range(degree):
        stories[index] = announced(particles, evidence.neighbours[index])
        strongest = 0
        while stories[strongest] != stories[index]:
            strongest += 1
        totals[strongest] += posterior[index]
    best = int(totals.argmax())
    chance, totals[best] = totals[best], 0.0
    rival = NO_STORY
    for index in range(degree):
        strong = evidence.kernels[index] > _RIVAL_STRENGTH * evidence.kernels[0]
        if strong and rival == NO_STORY and stories[index] != stories[best]:
            rival = stories[index]
    return Decision(stories[best], best == degree, math.log(chance / (totals.sum() + 1e-9)), rival)


@kernel
def _revisit(partition: Partition, rules: Rules, serial: int, neighbours: I64) -> None:
    """Let the new article pull its closest neighbours in, which is where it is most telling.

    The move is announced only if most particles make it and it suits the announced stories too.
    """
    particles = partition.particles
    for other in neighbours[:_REVISITED]:
        story = announced(particles, serial)
        if other < particles.span[FIRST] or announced(particles, other) in (story, NO_STORY):
            continue
        if partition.members.sizes[story] == 1:
            return
        smc.rejuvenate(particles, rules.target, other)
        support = 0.0
        for particle, weight in enumerate(smc.weights(particles)):
            together = label_of(particles, particle, other) == label_of(particles, particle, serial)
            support += weight * together
        if support >= 0.5:
            gain = move_gain(particles, rules.target, len(particles.log_weights), other, story)
            if gain > rules.move_margin * rules.target.sharpness:
                move(partition, other, story)


@kernel
def assign(
    partition: Partition,
    memory: Memory,
    tuning: F64,
    rules: Rules,
    arrival: Arrival,
    near: Neighbours,
) -> Decision:
    """Announce a story for the next article. Changes of mind that follow are in the journal."""
    members, particles = partition
    members.tallies[JOURNALLED] = 0
    evidence = _evidence(particles, rules.likelihood, tuning, arrival, near)
    posterior, label = smc.extend(particles, rules.target, evidence, _PRUNING)
    serial = particles.span[END] - 1
    story, founded, log_odds, rival = _choose(particles, evidence, posterior)
    if founded:
        story = new_story(members)
        rename(particles, label, story)
    announce(partition, serial, story)

    tuning *= _TUNING_MEMORY**arrival.mass
    tuning[0] += arrival.mass * posterior[-1]
    tuning[1] += arrival.mass * (1 - posterior[-1])

    smc.refresh(particles, rules.target, rules.resample_below, rules.rejuvenation_moves)
    _revisit(partition, rules, serial, evidence.neighbours)
    if rules.regroup:
        if not try_breakaway(partition, memory, rules.cohesion, story, near):
            try_split(partition, memory, rules.cohesion, story)
        if rival != NO_STORY and not members.tallies[JOURNALLED]:
            try_merge(partition, memory, rules.cohesion, story, rival)
    return Decision(story, founded, log_odds, rival)
