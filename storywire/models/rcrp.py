"""The recurrent Chinese restaurant process: how likely a story is before an article is read.

Equations 4 and 5 of Ahmed and Xing, "Scalable Dynamic Nonparametric Bayesian Models of Content
and Users", plus a revival weight that lets a story outlive the window.
"""

import math
from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F32, F64, I32, tight_kernel

# Kept beyond the window's own, for articles that arrive late.
_SPARE_EPOCHS = 4
_NO_EPOCH = np.iinfo(np.int32).min


class Prior(NamedTuple):
    window_epochs: int  # Δ
    decay_epochs: float  # λ
    revival: float  # what an article adds at any age; 0 gives the paper's prior


class Counts(NamedTuple):
    """Articles by story: in its latest active epochs (m_kt), and in all."""

    epochs: I32
    epoch_masses: F32
    masses: F64
    sizes: I32


def empty_counts(stories: int, window_epochs: int) -> Counts:
    shape = (stories, window_epochs + 1 + _SPARE_EPOCHS)
    return Counts(
        np.full(shape, _NO_EPOCH, np.int32),
        np.zeros(shape, np.float32),
        np.zeros(stories),
        np.zeros(stories, np.int32),
    )


def doubled(counts: Counts) -> Counts:
    stories, columns = counts.epochs.shape
    larger = empty_counts(2 * stories, columns - 1 - _SPARE_EPOCHS)
    for name in Counts._fields:
        getattr(larger, name)[:stories] = getattr(counts, name)
    return larger


@tight_kernel
def article_weight(prior: Prior, age_epochs: int) -> float:
    """What one article of this age adds to its story's weight, revival apart."""
    if 0 <= age_epochs <= prior.window_epochs:
        return math.exp(-age_epochs / prior.decay_epochs)
    return 0.0


@tight_kernel
def story_weight(prior: Prior, counts: Counts, story: int, epoch: int) -> float:
    """m'_kt + m_kt, plus the revival weight."""
    weight: float = prior.revival * counts.masses[story]
    for column in range(counts.epochs.shape[1]):
        age = epoch - np.int64(counts.epochs[story, column])
        weight += counts.epoch_masses[story, column] * article_weight(prior, int(age))
    return weight


@tight_kernel
def count_in(counts: Counts, story: int, epoch: int, mass: float) -> None:
    counts.sizes[story] += 1
    counts.masses[story] += mass
    oldest = 0
    for column in range(counts.epochs.shape[1]):
        if counts.epochs[story, column] == epoch:
            counts.epoch_masses[story, column] += mass
            return
        if counts.epochs[story, column] < counts.epochs[story, oldest]:
            oldest = column
    if counts.epochs[story, oldest] < epoch:
        counts.epochs[story, oldest] = epoch
        counts.epoch_masses[story, oldest] = mass


@tight_kernel
def count_out(counts: Counts, story: int, epoch: int, mass: float) -> None:
    counts.sizes[story] -= 1
    emptied = counts.sizes[story] == 0
    counts.masses[story] = 0.0 if emptied else counts.masses[story] - mass
    for column in range(counts.epochs.shape[1]):
        left = counts.epoch_masses[story, column] - mass
        if emptied or (counts.epochs[story, column] == epoch and left < 1e-6):
            counts.epochs[story, column] = _NO_EPOCH
            counts.epoch_masses[story, column] = 0.0
        elif counts.epochs[story, column] == epoch:
            counts.epoch_masses[story, column] = left
