"""The particle filter: extend every particle by an article, resample, and rejuvenate."""

import math
from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F64, I64, kernel, tight_kernel
from storywire.models.particles import (
    END,
    FIRST,
    NO_STORY,
    Particles,
    Target,
    announced,
    joining_score,
    label_of,
    move_gain,
    new_label,
    place_of,
    settle_first,
)
from storywire.models.rng import uniform

_FOUNDING_PROPOSALS = 0.25


class Evidence(NamedTuple):
    """An article as the filter sees it."""

    epoch: int
    mass: float
    founding: float
    neighbours: I64  # strongest first
    kernels: F64


@tight_kernel
def _enter(state: Particles, evidence: Evidence) -> int:
    if state.span[END] - state.span[FIRST] == state.labels.shape[1]:
        settle_first(state)
    serial = int(state.span[END])
    state.span[END] += 1
    window, place = state.window, place_of(state, serial)
    window.epochs[place], window.masses[place] = evidence.epoch, evidence.mass
    window.foundings[place], window.degrees[place] = evidence.founding, len(evidence.neighbours)
    for index in range(len(evidence.neighbours)):
        window.neighbours[place, index] = evidence.neighbours[index]
        window.kernels[place, index] = evidence.kernels[index]
    return serial


@tight_kernel
def _pick(weights: F64, draw: float) -> int:
    target = draw * weights.sum()
    for index in range(len(weights)):
        target -= weights[index]
        if target < 0:
            return index
    return len(weights) - 1


@kernel
def extend(state: Particles, target: Target, evidence: Evidence, pruning: float) -> tuple[F64, int]:
    """Give every particle a story for the article, drawn from its exact conditional.

    Returns the posterior by neighbour, and the label of particles that founded a story. Particles
    name stories differently, so a story's probability goes to its strongest neighbour; the last
    entry is a new story's. A story whose kernels sum to less than `pruning` times the strongest
    kernel is not considered.
    """
    serial = _enter(state, evidence)
    degree, count = len(evidence.neighbours), len(state.log_weights)
    founded = new_label(state)
    chances = np.empty((count, degree + 1))
    labels, sums, scores = np.empty(degree + 1, np.int64), np.empty(degree), np.empty(degree + 1)
    labels[degree], scores[degree] = founded, target.sharpness * evidence.founding
    for particle in range(count):
        sums[:] = 0.0
        for index in range(degree):
            labels[index] = label_of(state, particle, evidence.neighbours[index])
            strongest = 0
            while labels[strongest] != labels[index]:
                strongest += 1
            sums[strongest] += evidence.kernels[index]
        for index in range(degree):
            scores[index] = -np.inf
            if labels[index] != NO_STORY and sums[index] > pruning * evidence.kernels[0]:
                scores[index] = joining_score(
                    state, target, particle, labels[index], serial, sums[index]
                )
        row, top = chances[particle], scores.max()
        for index in range(degree + 1):
            row[index] = math.exp(scores[index] - top) if scores[index] > -np.inf else 0.0
        total = row.sum()
        row /= total
        state.log_weights[particle] += top + math.log(total)
        state.labels[particle, place_of(state, serial)] = labels[_pick(row, uniform(state.rng))]
    state.log_weights[:] -= state.log_weights.max()
    posterior = np.zeros(degree + 1)
    for particle, weight in enumerate(weights(state)):
        for index in range(degree + 1):
            posterior[index] += weight * chances[particle, index]
    return posterior, founded


@kernel
def weights(state: Particles) -> F64:
    unnormalised = np.exp(state.log_weights)
    return np.asarray(unnormalised / unnormalised.sum())


@kernel
def effective_sample_size(state: Particles) -> float:
    return float(1 / (weights(state) ** 2).sum())


@kernel
def resample(state: Particles) -> None:
    """Systematic resampling. Only the window's labels are copied; the rest is shared."""
    count = len(state.log_weights)
    before, cumulative = state.labels.copy(), np.cumsum(weights(state))
    offset, ancestor = uniform(state.rng), 0
    for particle in range(count):
        while ancestor < count - 1 and cumulative[ancestor] <= (particle + offset) / count:
            ancestor += 1
        for place in range(before.shape[1]):
            state.labels[particle, place] = before[ancestor, place]
    state.log_weights[:] = 0.0


@kernel
def _linked(state: Particles, serial: int) -> tuple[I64, F64]:
    """The article's neighbours, earlier and later, with kernels that sum to one."""
    window = state.window
    most = window.neighbours.shape[1] + len(window.degrees)
    serials, kernels, found = np.empty(most, np.int64), np.empty(most), 0
    for other in range(serial, state.span[END]):
        place = place_of(state, other)
        for index in range(window.degrees[place]):
            if other == serial or window.neighbours[place, index] == serial:
                serials[found] = window.neighbours[place, index] if other == serial else other
                kernels[found] = window.kernels[place, index]
                found += announced(state, serials[found]) != NO_STORY
    return serials[:found], kernels[:found] / kernels[:found].sum()


@kernel
def rejuvenate(state: Particles, target: Target, serial: int) -> None:
    """One Metropolis-Hastings move of a window article, in every particle.

    It proposes a story of the article's own, or the story of a neighbour drawn by kernel.
    """
    if announced(state, serial) == NO_STORY:
        return
    linked, kernels = _linked(state, serial)
    place = place_of(state, serial)
    for particle in range(len(state.log_weights) if len(linked) else 0):
        labels, held = state.labels[particle], state.labels[particle, place]
        company = state.settled.sizes[held] if held >= 0 else 0
        for label in labels:
            company += label == held
        alone = company == 1
        founding = uniform(state.rng) < _FOUNDING_PROPOSALS
        partner = linked[_pick(kernels, uniform(state.rng))]
        proposed = new_label(state) if founding else label_of(state, particle, partner)
        if proposed == held or (founding and alone):
            continue
        forth = _FOUNDING_PROPOSALS if founding else 0.0
        back = _FOUNDING_PROPOSALS if alone else 0.0
        for index in range(len(linked)):
            label = label_of(state, particle, linked[index])
            forth += (1 - _FOUNDING_PROPOSALS) * kernels[index] * (label == proposed)
            back += (1 - _FOUNDING_PROPOSALS) * kernels[index] * (label == held)
        gain = move_gain(state, target, particle, serial, proposed)
        if math.log(uniform(state.rng) * forth + 1e-300) < gain + math.log(back + 1e-300):
            labels[place] = proposed


@kernel
def refresh(state: Particles, target: Target, resample_below: float, moves: int) -> None:
    """Resample and rejuvenate if the effective sample size is below this share of the whole."""
    if effective_sample_size(state) >= resample_below * len(state.log_weights):
        return
    resample(state)
    first, length = state.span[FIRST], state.span[END] - state.span[FIRST]
    for _ in range(moves):
        rejuvenate(state, target, first + int(uniform(state.rng) * length))
