"""Fitting settings to labelled streams, by an evolution strategy (CMA-ES) on B-cubed F1.

There are few parameters and each is pulled towards where it started, because a flexible fit
learns to recognise its corpora and fails on the next kind of stream.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from storywire.evaluation.replay import (
    UNLABELLED,
    Graph,
    Stream,
    baseline_f1,
    graph_of,
    replay,
    scores_of,
)
from storywire.models.kernel import F64
from storywire.settings import ModelSettings

_POPULATION = 12
_FIRST_SHARE = 0.2  # of the objective, for first assignments; the rest is for final ones
_MOVE_COST = 0.1
# No stream is given up for the others: each should stay above plain TF-IDF clustering.
_SHORTFALL_COST = 3.0
_FLOOR_MARGIN = 0.003
_PULL = 1e-4  # for each squared step away from the start


class Parameter(NamedTuple):
    plain: float  # a round value to start from when nothing is known
    step: float  # in logs if `low` is above zero
    low: float
    high: float

    def shifted(self, start: float, steps: float) -> float:
        move = steps * self.step
        value = max(start, self.low) * math.exp(move) if self.low > 0 else start + move
        return float(f"{min(max(value, self.low), self.high):.3g}")


# Changing one of these changes every article's neighbours, which is slower to try.
TERM_PARAMETERS = {
    "repeat_power": Parameter(0.3, 0.12, 0, 1),
    "lead_boost": Parameter(3.0, 0.4, 0.05, 20),
    "surprise_power": Parameter(1.2, 0.15, 0.3, 3),
    "language_prior": Parameter(1e4, 0.7, 1e3, 1e7),
    # Never zero: a story that fills the stream would wear away its own words.
    "language_share": Parameter(0.2, 0.4, 0.1, 1),
    "topic_discount": Parameter(0.0, 0.12, 0, 1),
    "number_weight": Parameter(0.5, 0.4, 0.02, 5),
    "name_weight": Parameter(1.5, 0.15, 0.2, 10),
    "place_weight": Parameter(1.5, 0.15, 0.2, 10),
    "whole_name_weight": Parameter(0.5, 0.4, 0.05, 5),
}
STORY_PARAMETERS = {
    "concentration": Parameter(0.002, 0.5, 1e-7, 10),
    "decay_epochs": Parameter(2.0, 0.4, 0.2, 50),
    "revival": Parameter(0.1, 0.5, 0.002, 10),
    "kernel_power": Parameter(2.0, 0.1, 1, 8),
    "evidence_power": Parameter(2.0, 0.12, 0.3, 4),
    "dilution": Parameter(1.0, 0.15, 0, 3),
    "sharpness": Parameter(2.0, 0.4, 0.5, 8),
    "time_discount": Parameter(0.1, 0.04, 0, 1),
    "time_discount_length": Parameter(0.1, 0.06, 0, 1),
    "time_discount_crowding": Parameter(0.0, 0.05, 0, 1),
    "topic_weight": Parameter(0.1, 0.5, 0.1, 5),
    "concentration_length": Parameter(0.0, 0.2, -3, 3),
    "concentration_tuning": Parameter(0.0, 0.12, 0, 0.7),
    "crowding": Parameter(1.0, 0.25, 0, 5),
    "cohesion_bar": Parameter(-0.5, 0.1, -3, 0.5),
    "cohesion_length": Parameter(0.2, 0.08, -1, 1),
    "cohesion_level": Parameter(0.2, 0.12, 0, 2),
    "split_caution": Parameter(0.5, 0.3, 0, 10),
    "merge_margin": Parameter(0.2, 0.3, 0.1, 3),
    "merge_caution": Parameter(1.0, 0.4, 0, 10),
    "merge_gap": Parameter(0.1, 0.06, 0, 2),
    "move_margin": Parameter(1.0, 0.5, 0, 20),
}
PARAMETERS = TERM_PARAMETERS | STORY_PARAMETERS
CONFIDENCE_PARAMETERS = (
    "confidence_slope",
    "confidence_joining",
    "confidence_founding",
    "confidence_reprint",
)
# What is searched in each round, and its share of the trials. The thresholds move with the terms.
_ROUNDS = (
    (tuple(STORY_PARAMETERS), 0.35),
    ((*TERM_PARAMETERS, "concentration", "cohesion_bar"), 0.2),
    (tuple(STORY_PARAMETERS), 0.45),
)


def plain_start(settings: ModelSettings) -> ModelSettings:
    return msgspec.structs.replace(settings, **{name: p.plain for name, p in PARAMETERS.items()})


def calibrate(
    streams: Sequence[Stream],
    start: ModelSettings,
    trials: int,
    advance: Callable[[], None] = lambda: None,
) -> ModelSettings:
    """The fitted settings. Each stream counts equally."""
    with warnings.catch_warnings(action="ignore"):  # it misses matplotlib
        import cma

    steps = dict.fromkeys(PARAMETERS, 0.0)
    floors = np.array([baseline_f1(stream) + _FLOOR_MARGIN for stream in streams])
    generation = 0

    def at(changes: dict[str, float]) -> ModelSettings:
        values = {
            name: PARAMETERS[name].shifted(getattr(start, name), step)
            for name, step in (steps | changes).items()
        }
        # A new seed for each generation, so that the fit does not chase one seed's luck.
        return msgspec.structs.replace(start, seed=start.seed + generation, **values)

    def cost(changes: dict[str, float], graphs: Sequence[Graph] | None) -> float:
        final, first, moved = all_scores(streams, at(changes), graphs).T
        advance()
        errors = 1 - _FIRST_SHARE * first - (1 - _FIRST_SHARE) * final
        shortfall = np.maximum(floors - final, 0)
        pull = _PULL * sum(step**2 for step in (steps | changes).values())
        return float(np.mean(errors + _MOVE_COST * moved + _SHORTFALL_COST * shortfall) + pull)

    for names, share in _ROUNDS:
        same_terms = TERM_PARAMETERS.keys().isdisjoint(names)
        graphs = [graph_of(stream, at({})) for stream in streams] if same_terms else None
        options = {"popsize": _POPULATION, "seed": start.seed + 1, "verbose": -9}
        search = cma.CMAEvolutionStrategy([steps[name] for name in names], 0.7, options)
        for _ in range(math.ceil(trials * share / _POPULATION)):
            generation += 1
            points = search.ask()
            search.tell(points, [cost(dict(zip(names, x, strict=True)), graphs) for x in points])
        steps |= dict(zip(names, search.mean, strict=True))
    return fit_confidence(streams, msgspec.structs.replace(at({}), seed=start.seed))


def all_scores(
    streams: Sequence[Stream], settings: ModelSettings, graphs: Sequence[Graph] | None = None
) -> F64:
    """A row for each stream: final F1, first F1 and the share that moved."""
    pairs = zip(streams, graphs or (graph_of(stream, settings) for stream in streams), strict=True)
    return np.array([scores_of(stream, replay(stream, graph, settings)) for stream, graph in pairs])


def judged_decisions(stream: Stream, settings: ModelSettings) -> F64:
    """A row for each labelled article: log odds, founded, reprint, and whether it was right.

    Joining is right if at least half of the story's labelled articles share the article's label.
    Founding is right if no earlier article has it.
    """
    graph = graph_of(stream, settings)
    run = replay(stream, graph, settings)
    reprints = graph.serial_of < graph.originals_before
    seen: set[int] = set()
    tallies: dict[int, dict[int, int]] = {}
    rows = []
    for index in np.flatnonzero(stream.labels != UNLABELLED):
        label, tally = int(stream.labels[index]), tallies.setdefault(int(run.first[index]), {})
        if run.founded[index]:
            rows.append((run.log_odds[index], True, False, label not in seen))
        elif tally:
            right = 2 * tally.get(label, 0) >= sum(tally.values())
            rows.append((run.log_odds[index], False, reprints[index], right))
        seen.add(label)
        tally[label] = tally.get(label, 0) + 1
    return np.array(rows, np.float64).reshape(-1, 4)


def fit_confidence(streams: Sequence[Stream], settings: ModelSettings) -> ModelSettings:
    from sklearn.linear_model import LogisticRegression

    tables = [judged_decisions(stream, settings) for stream in streams]
    log_odds, founded, reprint, right = np.concatenate(tables).T
    if len(set(right)) < 2:
        return settings
    weights = np.concatenate([np.full(len(table), 1 / max(len(table), 1)) for table in tables])
    features = np.column_stack([log_odds, 1 - founded - reprint, founded, reprint])
    fit = LogisticRegression(fit_intercept=False, C=10).fit(
        features, right, weights / weights.mean()
    )
    values = {
        name: round(float(value), 3)
        for name, value, column in zip(CONFIDENCE_PARAMETERS, fit.coef_[0], features.T, strict=True)
        if column.any()
    }
    return msgspec.structs.replace(settings, **values)


def as_toml(settings: ModelSettings) -> str:
    names = (*PARAMETERS, *CONFIDENCE_PARAMETERS)
    lines = [f"{name} = {float(getattr(settings, name))!r}\n" for name in names]
    return "# Written by `storywire calibrate`.\n" + "".join(lines)
