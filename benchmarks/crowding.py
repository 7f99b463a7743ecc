"""The storyline stage's cost and candidate recall, as live stories multiply."""

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from benchmarks.corpora import heading, row, timed
from storywire import Settings
from storywire.models.history import rows_of
from storywire.models.similarity import search
from storywire.models.weighting import weigh
from storywire.records.dates import DAY
from storywire.records.internal import TERM_LAYOUT, Terms
from storywire.stages import rules
from storywire.stages.base import batched
from storywire.stages.storylines import StorylineStage

SETTINGS = Settings().model
SHARED = 0.4  # of a follow-up's terms, with its story's first article
TIMED, CHECKED = 5000, 600
START = 1.7e9


class Synthetic:
    """Articles with the shapes of real ones, and terms drawn by their real frequencies."""

    def __init__(self, real):
        self.real, self.chance, self.made = real, np.random.default_rng(0), 0
        self.pool = np.concatenate([np.frombuffer(one.terms.rows, TERM_LAYOUT) for one in real])
        self.pool = self.pool[np.argsort(self.pool["kind"], kind="stable")]
        self.kind_starts = np.searchsorted(self.pool["kind"], np.arange(6))

    def article(self, story, day, follow_up=False):
        shape = self.real[story % len(self.real)]
        rows = np.frombuffer(shape.terms.rows, TERM_LAYOUT).copy()
        low, high = self.kind_starts[rows["kind"]], self.kind_starts[rows["kind"] + 1]
        drawn = np.random.default_rng(story).integers(low, high)
        if follow_up:
            fresh = self.chance.random(len(rows)) > SHARED
            drawn[fresh] = self.chance.integers(low, high)[fresh]
        rows[["id", "frequency"]] = self.pool[drawn][["id", "frequency"]]
        repeats = np.ones(len(rows), bool)
        repeats[np.unique(rows["id"], return_index=True)[1]] = False
        rows["id"][repeats] = self.chance.integers(1, 2**32, repeats.sum())
        rows["frequency"][repeats] = 1e-3  # a term drawn twice gives way to one that weighs little
        self.made += 1
        return replace(
            shape,
            article_id=str(self.made),
            outlet=f"source {self.made % 997}",
            time=START + day * DAY,
            now=START + day * DAY,
            terms=Terms(rows.tobytes(), shape.terms.spellings, self.chance.bytes(32)),
            term_probabilities=b"",
        )


def recall(desk, queries):
    """How often the neighbours hold the story of the article that a full scan finds nearest,
    and the seconds that scipy needs to score every story against one article."""
    memory, story_of = desk.model.memory, desk.model.partition.particles.story_of
    used = np.arange(memory.ids.shape[1]) < memory.sizes[:, None]
    terms, columns = np.unique(memory.ids[used], return_inverse=True)
    starts = np.append(0, np.cumsum(memory.sizes, dtype=np.int64)).astype(np.int32)
    by_story = csr_array(
        (memory.weights[used].astype(np.float32), columns.astype(np.int32), starts)
    )
    by_term = by_story.tocsc()
    held = []
    for article in queries:
        found, features = rules.model_input(article, SETTINGS.topics)
        vector = weigh(rules.weighting_of(SETTINGS), desk.model.background, found)
        places = rows_of(terms, vector.ids)
        scores = by_term[:, places[places >= 0]] @ vector.weights[places >= 0]
        scores *= 1 + 1 / (1 + 0.2 * np.abs(features.day - memory.days))  # as the search ranks
        near = search(desk.model.index, memory, vector, features)
        held.append(story_of[scores.argmax()] in story_of[near.serials])
    query = np.ones(len(terms), np.float32)
    return float(np.mean(held)), min(timed(by_story.dot, query)[1] for _ in range(20))


def crowded(source, stories):
    """A stage with this many live stories, all begun within a day."""
    stage = StorylineStage.start(Settings(concentration=1e12, regroup=False).model)
    for batch in batched(source.article(n, n / stories) for n in range(stories)):
        stage.process(batch)
    stage.reconfigure(SETTINGS)
    return stage


def measure(real, stories):
    source = Synthetic(real)
    stage, day = crowded(source, stories), 1.0
    desk = stage.state.desks["default"]
    assert len(desk.active) > 0.99 * stories

    def follow_up():
        return source.article(source.chance.integers(stories), day, True)

    follow_ups, scan = recall(desk, [follow_up() for _ in range(CHECKED)])
    others, _ = recall(desk, [source.article(10**7 + n, day) for n in range(CHECKED)])
    stream = [follow_up() if n % 4 else source.article(stories + n, day) for n in range(TIMED)]
    seconds = timed(lambda: [len(stage.process(batch)) for batch in batched(stream)])[1]
    return seconds / TIMED * 1e6, scan * 1e6, follow_ups, others


def compare_crowds(name, real):
    columns = (
        "µs an article",
        "Growth",
        "A scipy scan's µs",
        "Recall, follow-ups",
        "Recall, first articles",
    )
    heading(f"{name}'s frequencies: live stories", *columns)
    few = None
    for stories in (10_000, 100_000):
        cost, scan, *recalls = measure(real, stories)
        few = few or cost
        row(f"{stories:,}", round(cost), f"{cost / few:.2f}", round(scan), *recalls)
