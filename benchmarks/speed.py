"""The whole pipeline and each stage beside a peer, on one core, in one run.

python -m benchmarks.speed DATA [--articles N]
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.corpora import heading, inputs_of, row, texts_and_days
from storywire import Publisher, Settings, Tracker
from storywire.agents.stack import running_stack
from storywire.evaluation.baseline import tf_idf_stories
from storywire.models.history import rows_of
from storywire.models.olda import OnlineLda
from storywire.ner.pipelines import load_pipeline
from storywire.records.internal import TERM_LAYOUT, WHOLE_NAME
from storywire.stages.base import batched
from storywire.stages.entities import EntityStage
from storywire.stages.storylines import StorylineStage
from storywire.stages.topics import TopicStage, olda_options
from storywire.streams.subscriber import EventReader

# The stock recogniser's rate does not change along a stream, so it is timed on an even sample.
NER_SAMPLE = 600
SETTINGS = Settings().model


def timed(job, *arguments):
    started = time.perf_counter()
    result = job(*arguments)
    return result, time.perf_counter() - started


def run_stage(kind, records, passed_on):
    stage = kind.start(SETTINGS)
    outputs = (output for batch in batched(records) for output in stage.process(batch))
    return [output.value for output in outputs if output.topic == passed_on]


def track_command(inputs):
    lines = b"\n".join(record.value for record in inputs)
    command = [sys.executable, "-m", "storywire", "track", "-"]
    subprocess.run(command, input=lines, check=True, stdout=subprocess.DEVNULL)


def through_kafka(inputs):
    """Seconds from the first publish to the last assignment, once the agents have started."""
    with (
        TemporaryDirectory() as folder,
        running_stack(Settings(state=folder), Path(folder), 0) as stack,
        Publisher(settings=stack.settings) as publisher,
        closing(EventReader(stack.settings)) as reader,
    ):

        def play(records):
            for record in records:
                publisher.publish(record.value)
            left = len(records)
            while left:
                stack.check()
                event = reader.poll(1)
                left -= bool(event and event.type == "article.assigned")

        play(inputs[:1])
        return timed(play, inputs[1:])[1]


def compare_stages(name, inputs, cores):
    texts, days = texts_and_days(inputs)
    step = max(len(texts) // NER_SAMPLE, 1)
    ner = timed(peers.stock_ner, load_pipeline(SETTINGS.pipeline), texts[::step])[1]
    ner *= len(texts) / len(texts[::step])
    lda = timed(peers.gensim_lda, texts)[1]
    clustering = timed(tf_idf_stories, texts, days)[1]
    readings, entities = timed(run_stage, EntityStage, inputs, "internal.entities")
    mixed, topics = timed(run_stage, TopicStage, readings, "internal.mixtures")
    storylines = timed(run_stage, StorylineStage, mixed, None)[1]
    track = timed(track_command, inputs)[1]
    os.sched_setaffinity(0, cores)
    kafka = through_kafka(inputs)
    os.sched_setaffinity(0, {min(cores)})

    heading(f"{name}, {len(inputs):,} articles", "Articles/s", "Peer", "Peer's articles/s", "Ratio")
    stock = ner + lda + clustering
    for part, seconds, peer, peer_seconds in (
        ("`storywire track`, start-up included", track, "the stock stack", stock),
        ("Entity stage", entities, "stock NER", ner),
        ("Topic stage", topics, "gensim's online LDA", lda),
        ("Storyline stage", storylines, "single-pass TF-IDF", clustering),
        ("Topic and storyline stages", topics + storylines, "stock NER", ner),
        (f"Through Kafka, {len(cores)} cores, broker included", kafka, "`storywire track`", track),
    ):
        rates = (f"{len(inputs) / taken:,.0f}" for taken in (seconds, peer_seconds))
        row(part, next(rates), peer, next(rates), f"{peer_seconds / seconds:.1f}")
    return readings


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


def compare_samplers(readings):
    """One batch fit by each Gibbs sampler, for the same number of sweeps."""
    chance, documents = np.random.default_rng(0), []
    for reading in readings:
        rows = np.frombuffer(reading.terms.rows, TERM_LAYOUT)
        rows = rows[rows["kind"] != WHOLE_NAME]
        documents.append(chance.permutation(np.repeat(rows["id"], rows["count"])))
    held_out, training = documents[::10], [d for n, d in enumerate(documents) if n % 10 and len(d)]
    heading(
        "Topics, 200 sweeps",
        "Seconds",
        "Perplexity",
        "tomotopy's seconds",
        "Its perplexity",
        "Ratio",
    )
    for topics in (50, 200):
        options = olda_options(Settings(topics=topics, topic_sweeps=200, topic_vocabulary=10**6))

        def fit(options=options):
            lda = OnlineLda.start(options, 0)
            for document in training:
                lda.add(document)
            lda.close_slice()
            lda.work(1.0)
            return lda

        alpha = options.document_prior
        lda, seconds = timed(fit)
        ours = (lda.prior.weights * lda.inverse_totals)[:, :topics]
        peer, peer_seconds = timed(
            peers.tomotopy_lda, training, topics, 200, alpha, options.word_prior
        )
        order = np.argsort(np.array(list(peer.used_vocabs), np.uint32))
        theirs = np.array([peer.get_topic_word_dist(topic) for topic in range(topics)]).T[order]
        scores = [
            completion_perplexity(lda.prior.terms, m, held_out, alpha) for m in (ours, theirs)
        ]
        cells = f"{seconds:.1f}", round(scores[0]), f"{peer_seconds:.1f}", round(scores[1])
        row(topics, *cells, f"{peer_seconds / seconds:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--articles", type=int, default=10_000)
    arguments = parser.parse_args()
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with threadpool_limits(1):
        Tracker().process(inputs_of(arguments.data, "wire", 300))  # loads models and kernels
        peers.gensim_lda(["loads gensim"])
        readings = compare_stages(
            "wire", inputs_of(arguments.data, "wire", arguments.articles), cores
        )
        compare_stages("world", inputs_of(arguments.data, "world", arguments.articles), cores)
        compare_samplers(readings[:1500])


if __name__ == "__main__":
    main()
