"""The filter against the exact posterior, on streams small enough to enumerate."""

import math
from collections import Counter

import numpy as np
import pytest

from storywire.models import smc
from storywire.models.particles import Target, empty_particles
from storywire.models.rcrp import Prior

PARTICLES = 20_000
EPOCHS = [0, 0, 1, 2, 2, 4]
CONCENTRATION = 0.6


def untempered(prior):
    return Target(prior, power=1.0, dilution=0.0, dilution_cap=24.0, sharpness=1.0)


def partitions(size):
    found = [()]
    for _ in range(size):
        found = [(*labels, new) for labels in found for new in range(max(labels, default=-1) + 2)]
    return found


def exact_posterior(target, kernels, epochs):
    """The RCRP prior, normaliser included, times a kernel density over each story."""
    window, decay, revival = target.prior
    posterior = {}
    for labels in partitions(len(epochs)):
        weight = 1.0
        for now, label in enumerate(labels):
            ages = [epochs[now] - epoch for epoch in epochs[:now]]
            adds = [(age <= window) * math.exp(-age / decay) + revival for age in ages]
            peers = [earlier for earlier in range(now) if labels[earlier] == label]
            step = CONCENTRATION
            if peers:
                density = kernels[now, peers].sum() ** target.power / len(peers)
                step = sum(adds[peer] for peer in peers) * density / len(peers) ** target.dilution
            weight *= (step / (sum(adds) + CONCENTRATION)) ** target.sharpness
        posterior[labels] = weight
    return {labels: weight / sum(posterior.values()) for labels, weight in posterior.items()}


def filtered(target, kernels, epochs, resample_below, moves):
    state = empty_particles(PARTICLES, 8, 8, 16, target.prior.window_epochs, seed=1)
    for now, epoch in enumerate(epochs):
        order = np.argsort(-kernels[now, :now])
        evidence = smc.Evidence(epoch, 1.0, math.log(CONCENTRATION), order, kernels[now, order])
        state.story_of[now] = now  # present, which is all that the filter asks of it
        smc.extend(state, target, evidence, 0.0)
        smc.refresh(state, target, resample_below, moves)
    return state


def posterior_of(state, size):
    posterior = Counter()
    for labels, weight in zip(state.labels[:-1, :size].tolist(), smc.weights(state), strict=True):
        numbers = {}
        posterior[tuple(numbers.setdefault(label, len(numbers)) for label in labels)] += weight
    return posterior


def distance(state, exact):
    found = posterior_of(state, len(next(iter(exact))))
    return sum(abs(found[labels] - chance) for labels, chance in exact.items()) / 2


def random_kernels(seed):
    return np.exp(np.random.default_rng(seed).normal(0, 1.3, (6, 6)))


@pytest.mark.parametrize(
    ("resample_below", "moves"),
    [(0.0, 0), (1.1, 0), (1.1, 10)],
    ids=["weights alone", "resampling", "rejuvenation across epochs"],
)
@pytest.mark.parametrize("revival", [0.0, 0.1])
def test_the_filter_matches_the_exact_posterior(resample_below, moves, revival):
    target, kernels = untempered(Prior(2, 1.0, revival)), random_kernels(3)
    state = filtered(target, kernels, EPOCHS, resample_below, moves)
    assert distance(state, exact_posterior(target, kernels, EPOCHS)) < 0.035


def test_the_tempered_filter_matches_the_tempered_posterior():
    target, kernels = Target(Prior(2, 1.0, 0.2), 1.3, 0.7, 24.0, 1.5), random_kernels(4)
    state = filtered(target, kernels, EPOCHS, 0.7, 10)
    assert distance(state, exact_posterior(target, kernels, EPOCHS)) < 0.035


def test_rejuvenation_alone_finds_the_posterior_from_a_wrong_start():
    target, kernels = untempered(Prior(2, 1.0, 0.1)), random_kernels(5)
    exact = exact_posterior(target, kernels, EPOCHS)
    state = filtered(target, kernels, EPOCHS, 1.1, 0)
    state.labels[:-1, :6] = -2
    assert distance(state, exact) > 0.8
    for sweep in range(240):
        smc.rejuvenate(state, target, sweep % 6)
    assert distance(state, exact) < 0.035


def crp(labels):
    sizes = Counter(labels).values()
    rising = math.prod(CONCENTRATION + index for index in range(len(labels)))
    return math.prod(CONCENTRATION * math.factorial(size - 1) for size in sizes) / rising


def test_an_endless_window_without_decay_is_one_global_crp():
    state = filtered(untempered(Prior(10, math.inf, 0.0)), np.ones((6, 6)), EPOCHS, 1.1, 5)
    assert distance(state, {labels: crp(labels) for labels in partitions(6)}) < 0.04


def test_no_window_is_a_separate_crp_in_each_epoch():
    state = filtered(untempered(Prior(0, 1.0, 0.0)), np.ones((6, 6)), [0, 0, 0, 1, 1, 1], 1.1, 5)
    exact = {
        labels: crp(labels[:3]) * crp(labels[3:]) * set(labels[:3]).isdisjoint(labels[3:])
        for labels in partitions(6)
    }
    assert distance(state, exact) < 0.02


def test_resampling_copies_particles_in_proportion_to_their_weights():
    state = empty_particles(8, 2, 1, 4, 0, seed=0)
    state.labels[:8, 0] = range(8)
    state.log_weights[:] = np.log([4, 2, 1, 1, 1e-9, 1e-9, 1e-9, 1e-9])
    assert smc.effective_sample_size(state) == pytest.approx(64 / 22)
    smc.resample(state)
    assert state.labels[:8, 0].tolist() == [0, 0, 0, 0, 1, 1, 2, 3]
    assert smc.effective_sample_size(state) == pytest.approx(8)
