"""The time that the topic model takes to reach the held-out perplexity of tomotopy's 200 sweeps."""

import numpy as np

from benchmarks import peers
from benchmarks.corpora import heading, row, timed
from storywire import Settings
from storywire.models.history import rows_of
from storywire.models.olda import OnlineLda
from storywire.records.internal import TERM_LAYOUT, WHOLE_NAME
from storywire.stages.topics import olda_options

SWEEPS = (8, 16, 24, 32, 48, 64, 96, 128, 200, 300)


def completion_perplexity(terms, topics, documents, alpha):
    """Each document's mixture is fitted on half of its tokens and scored on the others."""
    log_likelihood = tokens = 0
    for document in documents:
        rows = rows_of(terms, document)
        rows = rows[rows >= 0]
        seen, unseen = topics[rows[::2]], topics[rows[1::2]]
        mixture = np.ones(topics.shape[1])
        for _ in range(20):
            shares = seen * mixture
            mixture = alpha + (shares / shares.sum(axis=1, keepdims=True)).sum(axis=0)
        log_likelihood += np.log(unseen @ (mixture / mixture.sum())).sum()
        tokens += len(unseen)
    return np.exp(-log_likelihood / tokens)


def fit(documents, options):
    lda = OnlineLda.start(options, 0)
    for document in documents:
        lda.add(document)
    lda.close_slice()
    lda.work(1.0)
    return lda


def compare_samplers(streams):
    theirs = "tomotopy's seconds", "Its perplexity"
    heading("Topics", "Sweeps", "Seconds", "Perplexity", *theirs, "Ratio")
    for name, readings in streams.items():
        tables = [np.frombuffer(reading.terms.rows, TERM_LAYOUT) for reading in readings]
        tables = [rows[rows["kind"] != WHOLE_NAME] for rows in tables]
        documents = [np.repeat(rows["id"], rows["count"]) for rows in tables]
        held_out = list(map(np.random.default_rng(0).permutation, documents[::10]))
        training = [one for place, one in enumerate(documents) if place % 10 and len(one)]
        for topics in (50, 200):
            row(f"{name}, {topics}", *race(training, held_out, topics))


def race(training, held_out, topics):
    options = olda_options(Settings(topics=topics, topic_vocabulary=10**6))
    alpha, beta = options.document_prior, options.word_prior
    peer, peer_seconds = timed(peers.tomotopy_lda, training, topics, 200, alpha, beta)
    terms = np.array(list(peer.used_vocabs), np.uint32)
    theirs = np.array([peer.get_topic_word_dist(topic) for topic in range(topics)]).T
    goal = completion_perplexity(np.sort(terms), theirs[np.argsort(terms)], held_out, alpha)
    for sweeps in SWEEPS:
        lda, seconds = timed(fit, training, options._replace(sweeps=sweeps))
        ours = (lda.prior.weights * lda.inverse_totals)[:, :topics]
        reached = completion_perplexity(lda.prior.terms, ours, held_out, alpha)
        if reached <= goal:
            break
    ratio = f"{peer_seconds / seconds:.1f}" if reached <= goal else "not reached"
    return sweeps, f"{seconds:.2f}", round(reached), f"{peer_seconds:.2f}", round(goal), ratio
