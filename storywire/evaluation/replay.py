"""The storyline model alone over a labelled stream, fast enough to try thousands of settings.

It calls the kernels that the storyline stage calls, but announces nothing.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from storywire.evaluation.baseline import tf_idf_stories
from storywire.evaluation.metrics import b_cubed, numbered
from storywire.evaluation.outcome import label_of
from storywire.models.assignment import Arrival, Rules, assign, empty_tuning
from storywire.models.kernel import F64, I64, kernel
from storywire.models.memory import OLDEST, Memory
from storywire.models.particles import announced
from storywire.models.partition import JOURNALLED, MERGED, MOVED, SPLIT, Partition
from storywire.models.similarity import NEIGHBOURS, Neighbours
from storywire.models.storylines import StorylineModel, empty_partition, forget
from storywire.records.dates import DAY
from storywire.records.internal import Input, Mixed, Output, Reading
from storywire.settings import ModelSettings
from storywire.stages import rules
from storywire.stages.base import batched, stable_hash
from storywire.stages.entities import EntityStage
from storywire.stages.topics import TopicStage

UNLABELLED = -1


class Stream(NamedTuple):
    """One desk's articles, as the storyline stage gets them."""

    articles: list[Mixed]
    labels: I64
    texts: list[str]


class Graph(NamedTuple):
    """All that the filter needs of a stream's originals, by serial."""

    memory: Memory
    neighbours: Neighbours  # a row each
    degrees: I64
    epochs: I64
    masses: F64
    lengths: F64
    oldest: I64  # the first serial within the horizon, on each one's arrival
    serial_of: I64  # by article; a reprint has its original's
    originals_before: I64  # by article


class Run(NamedTuple):
    """By article."""

    first: I64
    final: I64
    moved: I64
    log_odds: F64
    founded: I64


def read_entities(inputs: Iterable[Input], settings: ModelSettings) -> list[Output]:
    stage = EntityStage.start(settings)
    return [output for batch in batched(inputs) for output in stage.process(batch)]


def streams_of(readings: Sequence[Reading], settings: ModelSettings) -> list[Stream]:
    """A stream for each desk that has labels. Only an article's first version is used."""
    firsts: dict[tuple[str, str], Reading] = {}
    for reading in readings:
        firsts.setdefault((reading.article.desk, reading.article.id), reading)
    desks: dict[str, list[Mixed]] = {}
    for _, _, value in TopicStage.start(settings).process(list(firsts.values())):
        if isinstance(value, Mixed):
            desks.setdefault(value.desk, []).append(value)
    streams = []
    for desk, articles in desks.items():
        sources = [firsts[desk, article.article_id].article for article in articles]
        names = [label_of(source) for source in sources]
        labels = np.where([name is not None for name in names], numbered(names), UNLABELLED)
        if labels.max() != UNLABELLED:
            streams.append(Stream(articles, labels, [f"{s.title} {s.text}" for s in sources]))
    return streams


def graph_of(stream: Stream, settings: ModelSettings) -> Graph:
    count, shape = len(stream.articles), rules.shape_of(settings)
    model, weighting = StorylineModel.start(shape, 0), rules.weighting_of(settings)
    while len(model.memory.live) < count:  # so that no row is used twice
        model.grow()
    table = Neighbours(np.zeros((count, NEIGHBOURS), np.int64), *np.zeros((3, count, NEIGHBOURS)))
    degrees, epochs, oldest, serial_of, before = np.zeros((5, count), np.int64)
    masses, lengths = np.zeros((2, count))
    arrivals: list[float] = []
    first = 0
    for index, article in enumerate(stream.articles):
        while first < len(arrivals) and article.now - arrivals[first] > settings.horizon_days * DAY:
            first += 1
        model.memory.span[OLDEST] = first
        terms, features = rules.model_input(article, settings.topics)
        intake = model.take_in(weighting, terms, features)
        serial = serial_of[index] = intake.serial
        before[index] = len(arrivals)
        if not intake.is_reprint:
            arrivals.append(article.now)
            epochs[serial], masses[serial], lengths[serial] = model.arrival(intake, features)
            oldest[serial], degrees[serial] = first, len(intake.neighbours.serials)
            for column, found in zip(table, intake.neighbours, strict=True):
                column[serial, : len(found)] = found
    degrees = degrees[: len(arrivals)]
    return Graph(model.memory, table, degrees, epochs, masses, lengths, oldest, serial_of, before)


def replay(stream: Stream, graph: Graph, settings: ModelSettings) -> Run:
    seed = settings.seed + stable_hash(stream.articles[0].desk)
    partition = empty_partition(rules.shape_of(settings), len(graph.memory.live), seed)
    return _replay(graph, partition, empty_tuning(), rules.rules_of(settings))


@kernel
def _replay(graph: Graph, partition: Partition, tuning: F64, model_rules: Rules) -> Run:
    members, table, count = partition.members, graph.neighbours, len(graph.serial_of)
    first, moved_at = np.zeros(count, np.int64), np.full(count, -1)
    log_odds, founded = np.zeros(count), np.zeros(count, np.int64)
    story_in_slot, story_of = np.zeros(count, np.int64), np.zeros(count, np.int64)
    redirects, stories, forgotten = np.arange(2 * count), 0, 0
    for index, serial in enumerate(graph.serial_of):
        if serial < graph.originals_before[index]:
            first[index] = story_in_slot[announced(partition.particles, serial)]
            continue
        forget(partition, forgotten, graph.oldest[serial])
        forgotten, degree = graph.oldest[serial], graph.degrees[serial]
        near = Neighbours(
            table.serials[serial, :degree],
            table.similarities[serial, :degree],
            table.gaps[serial, :degree],
            table.topic_overlaps[serial, :degree],
        )
        arrival = Arrival(graph.epochs[serial], graph.masses[serial], graph.lengths[serial])
        decision = assign(partition, graph.memory, tuning, model_rules, arrival, near)
        if decision.founded:
            story_in_slot[decision.story], stories = stories, stories + 1
        first[index] = story_of[serial] = story_in_slot[decision.story]
        log_odds[index], founded[index] = decision.log_odds, decision.founded
        for entry in members.journal[: members.tallies[JOURNALLED]]:
            kind, source, destination, other = entry[0], entry[1], entry[2], entry[3]
            if kind == SPLIT:
                story_in_slot[destination], stories = stories, stories + 1
            elif kind == MERGED:
                redirects[story_in_slot[source]] = story_in_slot[destination]
            elif kind == MOVED:
                story_of[other], moved_at[other] = story_in_slot[destination], index
    final = story_of[graph.serial_of]
    for index in range(count):
        while redirects[final[index]] != final[index]:
            final[index] = redirects[final[index]]
    moved = (moved_at[graph.serial_of] >= np.arange(count)).astype(np.int64)
    return Run(first, final, moved, log_odds, founded)


def scores_of(stream: Stream, run: Run) -> tuple[float, float, float]:
    """B-cubed F1 of the final and of the first assignments, and the share that moved."""
    return f1_of(stream, run.final), f1_of(stream, run.first), float(run.moved.mean())


def f1_of(stream: Stream, stories: I64) -> float:
    labelled = stream.labels != UNLABELLED
    return b_cubed(stream.labels[labelled], stories[labelled])[2]


def baseline_f1(stream: Stream) -> float:
    days = [article.time / DAY for article in stream.articles]
    return f1_of(stream, tf_idf_stories(stream.texts, days))
