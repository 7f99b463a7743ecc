"""Collapsed Gibbs sampling for one slice of LDA, and mixtures for single articles."""

from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F32, I32, I64, U16, U64, kernel, tight_kernel
from storywire.models.rng import uniform

# Sums over topics run in this many independent lanes. That fixes the order of the additions,
# so the compiler can use vector instructions and every processor still gets the same bits.
LANES = 16
_FOLD_IN_ROUNDS = 5


def padded(topics: int) -> int:
    return -(-topics // LANES) * LANES


class Chain(NamedTuple):
    """A sampler's state. Columns past the last topic are zero in `document_prior`."""

    words: I32  # of each token
    starts: I64  # each document's first token, then the end
    assignments: U16  # z
    word_topics: F32  # C^VK
    word_prior: F32  # β
    topic_totals: F32  # the column sums of C^VK + β, over the whole vocabulary
    document_prior: F32  # α
    rng: U64


@tight_kernel
def _lane_sums(weights: F32, lanes: F32) -> np.float32:
    for lane in range(LANES):
        lanes[lane] = weights[lane]
    for start in range(LANES, len(weights), LANES):
        for lane in range(LANES):
            lanes[lane] += weights[np.uint64(start + lane)]
    return _total(lanes)


@tight_kernel
def _total(lanes: F32) -> np.float32:
    first = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
    second = (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
    third = (lanes[8] + lanes[9]) + (lanes[10] + lanes[11])
    fourth = (lanes[12] + lanes[13]) + (lanes[14] + lanes[15])
    return np.float32((first + second) + (third + fourth))


@tight_kernel
def _draw(weights: F32, lanes: F32, likely: int, rng: U64) -> int:
    """Draw a topic in proportion to `weights`, trying the `likely` one first."""
    held = weights[likely]
    weights[likely] = 0.0
    others = _lane_sums(weights, lanes)
    target = np.float32(uniform(rng)) * (others + held)
    if target >= others:
        return likely
    lane = 0
    while lane < LANES - 1 and target >= lanes[lane]:
        target -= lanes[lane]
        lane += 1
    for topic in range(lane, len(weights), LANES):
        target -= weights[topic]
        if target < 0.0:
            return topic
    return likely  # rounding left the target just out of reach


@tight_kernel
def scatter(chain: Chain, topics: int) -> None:
    """A uniform first sweep. With no history to guide it, `sample`'s would lock in by chance."""
    for token, word in enumerate(chain.words):
        topic = chain.assignments[token] = int(uniform(chain.rng) * topics)
        chain.word_topics[word, topic] += 1
        chain.topic_totals[topic] += 1


@kernel
def sample(chain: Chain, first_visit: int, last_visit: int) -> None:
    """Resample documents. Visit v is document v mod D; the first sweep also initialises."""
    documents = len(chain.starts) - 1
    width = len(chain.document_prior)
    word_topics, word_prior, totals = chain.word_topics, chain.word_prior, chain.topic_totals
    in_document = np.empty(width, np.float32)
    factors = np.empty(width, np.float32)
    weights = np.empty(width, np.float32)
    lanes = np.empty(LANES, np.float32)
    one = np.float32(1.0)
    for visit in range(first_visit, last_visit):
        start, end = chain.starts[visit % documents], chain.starts[visit % documents + 1]
        assigned = visit >= documents
        in_document[:] = chain.document_prior
        if assigned:
            for token in range(start, end):
                in_document[chain.assignments[token]] += one
        for column in range(width):
            factors[column] = in_document[column] / totals[column]
        for token in range(start, end):
            word = np.uint64(chain.words[token])
            old = int(chain.assignments[token])
            for column in range(width):
                weights[column] = (word_topics[word, column] + word_prior[word, column]) * factors[
                    column
                ]
            if assigned:
                # Most tokens keep their topic, so the counts are only written on a change.
                weights[old] = (
                    (word_topics[word, old] - one + word_prior[word, old])
                    * (in_document[old] - one)
                    / (totals[old] - one)
                )
            new = _draw(weights, lanes, old, chain.rng)
            if assigned and new == old:
                continue
            if assigned:
                word_topics[word, old] -= one
                in_document[old] -= one
                totals[old] -= one
                factors[old] = in_document[old] / totals[old]
            chain.assignments[token] = new
            word_topics[word, new] += one
            in_document[new] += one
            totals[new] += one
            factors[new] = in_document[new] / totals[new]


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
    lanes = np.empty(LANES, np.float32)
    for finished in range(_FOLD_IN_ROUNDS + 1):
        factors = mixture * inverse_totals
        expected = document_prior.copy()
        for term in range(len(rows)):
            if rows[term] < 0:
                continue
            row = np.uint64(rows[term])
            for column in range(width):
                weights[column] = word_weights[row, column] * factors[column]
            probabilities[term] = _lane_sums(weights, lanes)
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
