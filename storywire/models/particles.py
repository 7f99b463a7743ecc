"""The particles' state, and the posterior that they approximate.

Particles differ only over a window of the latest articles. Older articles are *settled*: they
have one story, counted once in tables that all particles share. A further row of labels, after
the particles' own, holds the announced stories.

Given the articles before it, article i has the weight

    founding(i)                                                     in a new story
    rcrp(k) × (Σ_{j in k} kernel(i, j))^power / (mass(k) × size(k)^dilution)      in story k

With power 1 and no dilution, that is the RCRP prior times a kernel density over the story's
articles. The posterior is the product of these weights, raised to `sharpness`.
"""

import math
from typing import NamedTuple

import numpy as np

from storywire.models import rcrp
from storywire.models.kernel import F64, I32, I64, U64, tight_kernel
from storywire.models.rng import seeded

# A label is a story's slot, or NO_STORY, or below that a story that only particles believe in.
NO_STORY = -1
FIRST, END, LABELS_MADE = 0, 1, 2
_FLOOR = 1e-30  # keeps impossible states comparable


class Target(NamedTuple):
    prior: rcrp.Prior
    power: float
    dilution: float
    dilution_cap: float
    sharpness: float


class Window(NamedTuple):
    """The unsettled articles. The one with serial s lies in row s mod length."""

    epochs: I64
    masses: F64
    foundings: F64  # as logs
    degrees: I64
    neighbours: I64  # serials, strongest first
    kernels: F64


class Particles(NamedTuple):
    span: I64  # the window's FIRST serial and its END, and LABELS_MADE
    window: Window
    labels: I32
    log_weights: F64
    rng: U64
    story_of: I32  # announced, for every remembered article
    settled: rcrp.Counts


def empty_particles(
    count: int, window: int, degree: int, capacity: int, window_epochs: int, seed: int
) -> Particles:
    rows = 1 << (window - 1).bit_length()
    return Particles(
        span=np.zeros(3, np.int64),
        window=Window(
            np.zeros(rows, np.int64),
            np.zeros(rows),
            np.zeros(rows),
            np.zeros(rows, np.int64),
            np.zeros((rows, degree), np.int64),
            np.zeros((rows, degree)),
        ),
        labels=np.full((count + 1, rows), NO_STORY, np.int32),
        log_weights=np.zeros(count),
        rng=seeded(seed),
        story_of=np.full(capacity, NO_STORY, np.int32),
        settled=rcrp.empty_counts(capacity, window_epochs),
    )


@tight_kernel
def place_of(state: Particles, serial: int) -> int:
    return int(serial & (state.labels.shape[1] - 1))


@tight_kernel
def announced(state: Particles, serial: int) -> int:
    if serial < state.span[END] - len(state.story_of):
        return NO_STORY
    return int(state.story_of[serial & (len(state.story_of) - 1)])


@tight_kernel
def label_of(state: Particles, particle: int, serial: int) -> int:
    if serial >= state.span[FIRST]:
        return int(state.labels[particle, place_of(state, serial)])
    return announced(state, serial)


@tight_kernel
def new_label(state: Particles) -> int:
    state.span[LABELS_MADE] += 1
    return int(NO_STORY - 1 - state.span[LABELS_MADE] % (1 << 30))


@tight_kernel
def rename(state: Particles, old: int, new: int) -> None:
    for particle in range(len(state.labels)):
        for place in range(state.labels.shape[1]):
            if state.labels[particle, place] == old:
                state.labels[particle, place] = new


@tight_kernel
def joining_score(
    state: Particles, target: Target, particle: int, label: int, serial: int, kernel_sum: float
) -> float:
    """The log weight of an article in a story, given the story's earlier articles."""
    window = state.window
    epoch = window.epochs[place_of(state, serial)]
    weight, mass, size = 0.0, 0.0, 0
    if label >= 0 and state.settled.sizes[label]:
        weight = rcrp.story_weight(target.prior, state.settled, label, epoch)
        mass, size = state.settled.masses[label], state.settled.sizes[label]
    last_age, decayed = 0, 1.0
    for earlier in range(state.span[FIRST], serial):
        place = np.uint64(place_of(state, earlier))
        if state.labels[particle, place] == label:
            age = epoch - window.epochs[place]
            if age != last_age:
                last_age, decayed = age, rcrp.article_weight(target.prior, age)
            weight += window.masses[place] * (decayed + target.prior.revival)
            mass += window.masses[place]
            size += 1
    if size == 0:
        return float(target.sharpness * window.foundings[place_of(state, serial)])
    return target.sharpness * (
        math.log(weight / mass + _FLOOR)
        + target.power * math.log(kernel_sum + _FLOOR)
        - target.dilution * math.log(min(size, target.dilution_cap))
    )


@tight_kernel
def story_score(state: Particles, target: Target, particle: int, label: int, start: int) -> float:
    """The log weights of a story's articles, from the serial `start` on."""
    window, total = state.window, 0.0
    for serial in range(start, state.span[END]):
        place = place_of(state, serial)
        if state.labels[particle, place] != label:
            continue
        kernel_sum = 0.0
        for index in range(window.degrees[place]):
            if label_of(state, particle, window.neighbours[place, index]) == label:
                kernel_sum += window.kernels[place, index]
        total += joining_score(state, target, particle, label, serial, kernel_sum)
    return total


@tight_kernel
def move_gain(state: Particles, target: Target, particle: int, serial: int, label: int) -> float:
    """The change in log posterior if the article took this label.

    It covers every later article of both stories, whose priors and likelihoods change too.
    """
    place = place_of(state, serial)
    held = state.labels[particle, place]
    gain = 0.0
    for sign, trial in ((1.0, np.int32(label)), (-1.0, held)):
        state.labels[particle, place] = trial
        gain += sign * story_score(state, target, particle, held, serial)
        gain += sign * story_score(state, target, particle, label, serial)
    return gain


@tight_kernel
def settle_first(state: Particles) -> None:
    """Take the oldest article out of the window, into its announced story."""
    serial = state.span[FIRST]
    place, story = place_of(state, serial), announced(state, serial)
    sizes = state.settled.sizes
    if story != NO_STORY:
        for particle in range(len(state.log_weights)):
            own = state.labels[particle, place]
            if own != story and sizes[story] == 0 and (own < 0 or sizes[own] == 0):
                # The particle knows this story by another name.
                for other in range(state.labels.shape[1]):
                    if state.labels[particle, other] == own:
                        state.labels[particle, other] = story
                    elif state.labels[particle, other] == story:
                        state.labels[particle, other] = own
        rcrp.count_in(state.settled, story, state.window.epochs[place], state.window.masses[place])
    for particle in range(len(state.labels)):
        state.labels[particle, place] = NO_STORY
    state.span[FIRST] += 1
