import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.special import digamma

from storywire.models import gibbs
from storywire.models.rng import seeded, uniform


def chain_of(documents, word_prior, alpha):
    words, topics = word_prior.shape
    prior = np.ones((words, gibbs.padded(topics)), np.float32)
    prior[:, :topics] = word_prior
    document_prior = np.zeros(gibbs.padded(topics), np.float32)
    document_prior[:topics] = alpha
    tokens = np.concatenate(documents).astype(np.int32)
    starts = np.cumsum([0, *map(len, documents)])
    assignments = np.zeros(len(tokens), np.uint16)
    return gibbs.Chain(
        tokens, starts, assignments, prior, 0 * prior, prior.sum(0), document_prior, seeded(0)
    )


def polya(counts, prior):
    total = math.lgamma(sum(prior)) - math.lgamma(sum(prior) + sum(counts))
    pairs = zip(counts, prior, strict=True)
    return total + sum(math.lgamma(p + n) - math.lgamma(p) for n, p in pairs)


@pytest.mark.parametrize(
    ("documents", "topics"), [([[0, 0, 1], [2, 1]], 2), ([[0, 1], [1, 2]], 3), ([[0, 1]], 18)]
)
def test_the_sampler_matches_the_exact_posterior(documents, topics):
    chance = np.random.default_rng(topics)
    word_prior, alpha = chance.uniform(0.1, 2, (3, topics)), chance.uniform(0.05, 0.8, topics)
    chain = chain_of(documents, word_prior, alpha)
    exact = {}
    for z in itertools.product(range(topics), repeat=len(chain.words)):
        counts = np.zeros((3, topics))
        np.add.at(counts, (chain.words, z), 1)
        log_weight = sum(polya(counts[:, k], word_prior[:, k]) for k in range(topics))
        for start, end in itertools.pairwise(chain.starts):
            log_weight += polya(np.bincount(z[start:end], minlength=topics), alpha)
        exact[z] = math.exp(log_weight)
    seen, sweeps, schedule = Counter(), 150_000, gibbs.Schedule(100, 1.0)
    for sweep in range(sweeps):
        gibbs.sample(chain, schedule, sweep * len(documents), (sweep + 1) * len(documents))
        seen[tuple(chain.assignments.tolist())] += 1 / sweeps
    total = sum(exact.values())
    assert sum(abs(seen[z] - weight / total) for z, weight in exact.items()) / 2 < 0.025
    means = np.zeros((3, topics))
    for z, weight in exact.items():
        np.add.at(means, (chain.words, z), weight / total)
    np.testing.assert_allclose(chain.expected[:, :topics] / sweeps, means, atol=0.02)


def test_folding_in_matches_plain_em():
    chance = np.random.default_rng(0)
    weights = chance.gamma(0.3, size=(40, 32)).astype(np.float32) + np.float32(0.01)
    alpha = np.where(np.arange(32) < 20, 0.1, 0).astype(np.float32)
    rows, counts = np.array([3, -1, 7, 30]), np.array([2, 5, 1, 4], np.float32)
    mixture, probabilities = gibbs.fold_in(weights, 1 / weights.sum(0), alpha, rows, counts)

    topics, expected = (weights / weights.sum(0))[[3, 7, 30]], (alpha > 0) / 20
    for _ in range(5):
        shares = topics * expected
        expected = alpha + counts[[0, 2, 3]] @ (shares / shares.sum(1, keepdims=True))
        expected /= expected.sum()
    np.testing.assert_allclose(mixture, expected, atol=1e-5)
    np.testing.assert_allclose(probabilities, np.insert(topics @ expected, 1, 0), atol=1e-5)


def test_refitting_alpha_is_minkas_fixed_point():
    chance = np.random.default_rng(0)
    truth = np.array([0.2, 0.5, 1.5])
    topics = [chance.choice(3, 40, p=chance.dirichlet(truth)) for _ in range(600)]
    chain = chain_of([np.zeros(40)] * 600, np.ones((1, 3)), np.ones(3))
    chain.assignments[:] = np.concatenate(topics)
    counts = np.array([np.bincount(z, minlength=3) for z in topics])
    one_step = (digamma(counts + 1) - digamma(1)).mean(0) / (digamma(43) - digamma(3))
    np.testing.assert_allclose(gibbs.refit_document_prior(chain, 1)[:3], one_step, rtol=1e-5)
    np.testing.assert_allclose(gibbs.refit_document_prior(chain, 200)[:3], truth, rtol=0.15)


def test_the_generator_is_splitmix64():
    state = np.zeros(1, np.uint64)
    assert uniform(state) == (0xE220A8397B1DCDAF >> 11) / 2**53
