import math

import numpy as np
import pytest

from storywire.models import rcrp


def direct_sum(epochs, now, window, decay, revival):
    counts = np.bincount(epochs, minlength=now + 1)
    past = sum(math.exp(-age / decay) * counts[now - age] for age in range(1, min(window, now) + 1))
    return counts[now] + past + revival * len(epochs)


@pytest.mark.parametrize("seed", range(20))
def test_a_storys_weight_is_the_direct_sum_of_equations_4_and_5(seed):
    chance = np.random.default_rng(seed)
    prior = rcrp.Prior(int(chance.integers(6)), chance.uniform(0.3, 3), float(seed % 2 * 0.1))
    counts, epochs = rcrp.empty_counts(1, prior.window_epochs), []
    for epoch in np.sort(chance.integers(30, size=80)).tolist():
        for now in (epoch, epoch + 2):
            expected = direct_sum(np.array(epochs, int), now, *prior)
            assert rcrp.story_weight(prior, counts, 0, now) == pytest.approx(expected)
        rcrp.count_in(counts, 0, epoch, 1.0)
        epochs.append(epoch)
        if chance.random() < 0.2:
            rcrp.count_out(counts, 0, epochs.pop(chance.integers(len(epochs))), 1.0)


def test_a_story_past_the_window_keeps_only_its_revival_weight():
    counts = rcrp.empty_counts(1, 3)
    rcrp.count_in(counts, 0, 10, 1.0)
    assert rcrp.story_weight(rcrp.Prior(3, 0.5, 0.0), counts, 0, 13) == pytest.approx(math.exp(-6))
    assert rcrp.story_weight(rcrp.Prior(3, 0.5, 0.0), counts, 0, 14) == 0
    assert rcrp.story_weight(rcrp.Prior(3, 0.5, 0.02), counts, 0, 14) == 0.02


def test_a_late_article_sees_the_story_as_it_was_at_its_date():
    counts = rcrp.empty_counts(1, 1)
    for epoch in (5, 5, 6, 9, 9, 9):
        rcrp.count_in(counts, 0, epoch, 1.0)
    weight = rcrp.story_weight(rcrp.Prior(1, 1.0, 0.0), counts, 0, 6)
    assert weight == pytest.approx(1 + 2 / math.e)
