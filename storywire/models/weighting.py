"""An article's terms as evidence: each is weighed by how much it surprises the background."""

import math
from typing import NamedTuple

import numpy as np

from storywire.models.kernel import F32, F64, I64, U8, U16, U32, kernel, tight_kernel
from storywire.models.lanes import prefetch

# Weaker terms than these add nothing measurable, and dropping them bounds every later cost.
KEPT_TERMS = 96
WEIGHT_SCALE = 65535.0

_SKETCH_BITS = 18
_HALVE_AT = 2e6  # terms
_HALVE_FROM = 1e5
_HALVE_DAYS = 7.0
_UNSURPRISING = 0.02  # a term with this share of the stream says nothing
_UNLISTED_WORD = 1e-5
_LEAD_TERMS = 35.0


class Weighting(NamedTuple):
    repeat_power: float
    lead_boost: float
    surprise_power: float
    language_prior: float  # the Dirichlet prior of the background, in terms
    language_share: float  # of the surprise, which no amount of coverage wears away
    topic_discount: float
    kind_weights: F64


class Terms(NamedTuple):
    ids: U32
    counts: U16
    positions: U16
    kinds: U8
    frequencies: F32  # in the language at large
    names: U32  # the row of the whole name that each is part of
    topic_probabilities: F32  # under the article's topic mixture; may be empty


class Vector(NamedTuple):
    """Unit length, strongest term first."""

    ids: U32
    weights: U16
    rows: I64  # of the `Terms` that it came from


class Background(NamedTuple):
    """How many articles used each term, in a count-min sketch so that its size is fixed."""

    counts: F32
    total: F64  # of terms, and then the day on which the counts were last halved


def empty_background() -> Background:
    return Background(np.zeros((2, 1 << _SKETCH_BITS), np.float32), np.array([0.0, np.nan]))


@tight_kernel
def _cells(term: np.uint32) -> tuple[int, int]:
    return int(term) & ((1 << _SKETCH_BITS) - 1), int(term) >> (32 - _SKETCH_BITS)


@tight_kernel
def _uses(background: Background, term: np.uint32) -> float:
    first, second = _cells(term)
    return float(min(background.counts[0, first], background.counts[1, second]))


@tight_kernel
def observe(background: Background, ids: U32, mass: float, now: float) -> None:
    """Count an article. Counts are halved now and then, so that they follow the stream."""
    counts, total = background
    if not now - total[1] >= 0:
        total[1] = now
    for term in ids:
        first, second = _cells(term)
        raised = _uses(background, term) + mass
        counts[0, first] = max(counts[0, first], raised)
        counts[1, second] = max(counts[1, second], raised)
    total[0] += mass * len(ids)
    if total[0] > _HALVE_AT or (total[0] > _HALVE_FROM and now - total[1] > _HALVE_DAYS):
        total[0], total[1] = total[0] / 2, now
        for cell in range(counts.shape[1]):
            counts[0, cell] /= 2
            counts[1, cell] /= 2


@kernel
def weigh(weighting: Weighting, background: Background, terms: Terms) -> Vector:
    prior = weighting.language_prior if terms.frequencies.sum() > 0 else 0.0
    total = background.total[0] + prior + 2000.0
    weights = np.empty(len(terms.ids))
    for term in terms.ids:
        first, second = _cells(term)
        prefetch(background.counts, first)
        prefetch(background.counts, second + (1 << _SKETCH_BITS))
    for row in range(len(weights)):
        # Doubled, because stop words are half of running text and are not counted here.
        usual = 2 * min(terms.frequencies[row], 1e-3)
        share = (_uses(background, terms.ids[row]) + prior * usual + 0.5) / total
        surprise = max(math.log(_UNSURPRISING / share), 0.0)
        in_language = math.log(_UNSURPRISING / (usual + _UNLISTED_WORD))
        surprise += weighting.language_share * (in_language - surprise)
        if len(terms.topic_probabilities) and terms.topic_probabilities[row] > share:
            surprise -= weighting.topic_discount * math.log(terms.topic_probabilities[row] / share)
        count = float(terms.counts[row])
        weights[row] = (
            (count**weighting.repeat_power if count > 1 else count)
            * (1 + weighting.lead_boost * math.exp(-float(terms.positions[row]) / _LEAD_TERMS))
            * weighting.kind_weights[terms.kinds[row]]
            * max(surprise, 0.05) ** weighting.surprise_power
        )
    rows = np.argsort(-weights, kind="mergesort")[:KEPT_TERMS]
    rows = rows[weights[rows] > 0]
    kept = weights[rows]
    scaled = np.rint(kept * (WEIGHT_SCALE / math.sqrt((kept * kept).sum())))
    return Vector(terms.ids[rows], scaled.astype(np.uint16), rows)
