"""Collapsed Gibbs sampling for one slice of LDA, and mixtures for single articles."""

from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F32, I32, I64, U16, U64, kernel, tight_kernel
from storywire.models.lanes import LANES, prefetch, weigh
from storywire.models.rng import uniform

_FOLD_IN_ROUNDS = 5
_LEAST_WEIGHT = 1e-5  # taking counts back out of a sum leaves its rounding behind


def padded(topics: int) -> int:
    return -(-topics // LANES) * LANES


class Chain(NamedTuple):
    """A sampler's state. Columns past the last topic are zero in `document_prior`."""

    words: I32  # of each token
    starts: I64  # each document's first token, then the end
    assignments: U16  # z
    word_weights: F32  # C^VK + β
    expected: F32  # C^VK, as the sum of each token's conditional over the averaged sweeps
    topic_totals: F32  # the column sums of C^VK + β, over the whole vocabulary
    document_prior: F32  # α
    rng: U64


class Schedule(NamedTuple):
    """A fit in two parts, either of which saves sweeps. Visit v is to document v mod D.

    Before `averaged_from`, β is raised by an amount that falls from `heat` to nothing, which keeps
    early topics from setting too soon. From there on, each token's conditional is added to
    `expected`, which has less noise than the last assignments.
    """

    averaged_from: int
    heat: float


@tight_kernel
def _draw(weights: F32, running: F32, target: np.float32, otherwise: int) -> int:
    """The topic at which the weights, taken lane by lane, add up to `target`."""
    lane = 0
    for index in range(LANES - 1):  # counting has no branch for the processor to guess wrong
        lane += running[index] <= target
    topic, passed = lane, running[np.uint64(max(lane - 1, 0))] * np.float32(lane > 0)
    for start in range(0, len(weights), LANES):
        passed += weights[np.uint64(start + lane)]
        topic += LANES * (passed <= target)
    # Rounding can leave the target out of reach, or on a topic that has no weight.
    return topic if topic < len(weights) and weights[np.uint64(topic)] > 0 else otherwise


@tight_kernel
def scatter(chain: Chain, topics: int) -> None:
    """A uniform first sweep. With no history to guide it, `sample`'s would lock in by chance."""
    for token, word in enumerate(chain.words):
        topic = chain.assignments[token] = int(uniform(chain.rng) * topics)
        chain.word_weights[word, topic] += 1
        chain.topic_totals[topic] += 1


@kernel
def sample(chain: Chain, schedule: Schedule, first_visit: int, last_visit: int) -> None:
    """Resample documents. The first sweep also initialises."""
    in_document, factors, weights = np.empty((3, len(chain.document_prior)), np.float32)
    running = np.empty(LANES, np.float32)
    for visit in range(first_visit, last_visit):
        _visit(chain, schedule, visit, in_document, factors, weights, running)


@tight_kernel
def _visit(
    chain: Chain,
    schedule: Schedule,
    visit: int,
    in_document: F32,
    factors: F32,
    weights: F32,
    running: F32,
) -> None:
    word_weights, expected, totals = chain.word_weights, chain.expected, chain.topic_totals
    zero, one, least = np.float32(0.0), np.float32(1.0), np.float32(_LEAST_WEIGHT)
    documents, width = len(chain.starts) - 1, len(factors)
    start, end = chain.starts[visit % documents], chain.starts[visit % documents + 1]
    assigned, averaging = visit >= documents, visit >= schedule.averaged_from
    extra = zero if averaging else np.float32(schedule.heat * (1 - visit / schedule.averaged_from))
    extras = extra * np.float32(len(word_weights))
    for column in range(width):
        in_document[column] = chain.document_prior[column]
    for token in range(start, end if assigned else start):
        in_document[chain.assignments[token]] += one
    for column in range(width):
        factors[column] = in_document[column] / (totals[column] + extras)
    for token in range(np.uint64(start), np.uint64(end)):
        word, old, held = np.uint64(chain.words[token]), chain.assignments[token], zero
        ahead = chain.words[min(token + np.uint64(4), np.uint64(len(chain.words) - 1))] * width
        for column in range(0, width + 1, LANES):
            prefetch(word_weights, ahead + column)
            if averaging:
                prefetch(expected, ahead + column)
        # Many tokens keep their topic, so the counts are only written on a change.
        without = max(word_weights[word, old] - one, least)
        factor_without = (in_document[old] - one) / (totals[old] + extras - one)
        if assigned:
            held = (without + extra) * factor_without
        others = weigh(
            word_weights[word], extra, factors, old if assigned else -1, weights, running
        )
        if averaging:
            share = one / (others + held)
            for column in range(width):
                expected[word, column] += weights[column] * share
            expected[word, old] += held * share
        target = np.float32(uniform(chain.rng)) * (others + held)
        if assigned and target >= others:
            continue
        new = np.uint64(_draw(weights, running, target, int(old)))
        if assigned:
            word_weights[word, old], factors[old] = without, factor_without
            in_document[old] -= one
            totals[old] -= one
        chain.assignments[token] = new
        word_weights[word, new] += one
        in_document[new] += one
        totals[new] += one
        factors[new] = in_document[new] / (totals[new] + extras)


@kernel
def fold_in(
    word_weights: F32, inverse_totals: F32, document_prior: F32, rows: I64, counts: F32
) -> tuple[F32, F32]:
    """An article's mixture under fixed topics, by EM, and each term's probability under it.

    `rows` indexes `word_weights`; a negative row is a term that no topic knows.
    """
    width = len(document_prior)
    mixture = np.where(document_prior > 0, np.float32(1.0), np.float32(0.0))
    mixture /= mixture.sum()
    probabilities = np.zeros(len(rows), np.float32)
    weights = np.empty(width, np.float32)
    running = np.empty(LANES, np.float32)
    for finished in range(_FOLD_IN_ROUNDS + 1):
        factors = mixture * inverse_totals
        expected = document_prior.copy()
        for term in range(len(rows)):
            if rows[term] < 0:
                continue
            probabilities[term] = weigh(word_weights[rows[term]], 0, factors, -1, weights, running)
            share = counts[term] / probabilities[term]
            for column in range(width):
                expected[column] += weights[column] * share
        if finished < _FOLD_IN_ROUNDS:
            mixture = expected / expected.sum()
    return mixture, probabilities


@kernel
def refit_document_prior(chain: Chain, rounds: int) -> F32:
    """Minka's fixed point for an asymmetric α, from the chain's current assignments."""
    documents = len(chain.starts) - 1
    prior = chain.document_prior.astype(np.float64)
    longest = np.diff(chain.starts).max()
    # How many documents exceed each count: with these, a digamma difference is a short sum.
    topic_exceeds = np.zeros((len(prior), longest + 1))
    length_exceeds = np.zeros(longest + 1)
    seen = np.zeros(len(prior), np.int64)
    for document in range(documents):
        seen[:] = 0
        for token in range(chain.starts[document], chain.starts[document + 1]):
            topic = chain.assignments[token]
            topic_exceeds[topic, seen[topic]] += 1
            length_exceeds[token - chain.starts[document]] += 1
            seen[topic] += 1
    steps = np.arange(longest + 1)
    for _ in range(rounds):
        denominator = (length_exceeds / (prior.sum() + steps)).sum()
        for topic in range(len(prior)):
            if prior[topic] > 0:
                numerator = (topic_exceeds[topic] / (prior[topic] + steps)).sum()
                # The floor keeps an unused topic available.
                prior[topic] = max(prior[topic] * numerator / denominator, 0.01)
    return prior.astype(np.float32)
