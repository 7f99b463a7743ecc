"""What is decided about an article before any story is considered."""

from typing import NamedTuple

from storywire.models import weighting
from storywire.models.index import Index, enter
from storywire.models.kernel import kernel, tight_kernel
from storywire.models.memory import Features, Memory, row_of, store
from storywire.models.similarity import Neighbours, search

NOT_A_REPRINT = -1

_REPRINT_SIMILARITY = 0.6
_REPRINT_OVERLAP = 0.55  # the Jaccard index of the openings' three-word phrases
_REPRINT_DAYS = 7.0
_FLOOD_SIMILARITY = 0.4
_FLOOD_DAYS = 0.5
_FLOOD_ARTICLES = 5
_FLOOD_MASS = 1e-3


class Intake(NamedTuple):
    serial: int  # its own, or for a reprint its original's
    is_reprint: bool
    mass: float  # its weight in priors, the background and self-tuning
    vector: weighting.Vector
    neighbours: Neighbours


@tight_kernel
def _original(memory: Memory, features: Features, near: Neighbours) -> int:
    for index, serial in enumerate(near.serials):
        close = near.similarities[index] >= _REPRINT_SIMILARITY
        if close and near.gaps[index] <= _REPRINT_DAYS:
            matches = 0
            for column, value in enumerate(features.sketch):
                matches += value == memory.sketches[row_of(memory, serial), column]
            if matches >= _REPRINT_OVERLAP * len(features.sketch):
                return int(serial)
    return NOT_A_REPRINT


@tight_kernel
def _mass(memory: Memory, features: Features, near: Neighbours) -> float:
    """Next to nothing once its source has published several like it within hours."""
    alike = 0
    for index, serial in enumerate(near.serials):
        alike += (
            near.similarities[index] >= _FLOOD_SIMILARITY
            and near.gaps[index] <= _FLOOD_DAYS
            and memory.outlets[row_of(memory, serial)] == features.outlet
        )
    return _FLOOD_MASS if features.outlet and alike >= _FLOOD_ARTICLES else 1.0


@kernel
def take_in(
    index: Index,
    memory: Memory,
    background: weighting.Background,
    weights: weighting.Weighting,
    terms: weighting.Terms,
    features: Features,
    was_original: bool,
) -> Intake:
    """Find the article's neighbours and, unless it is a reprint, remember it.

    An edit of an original stays one, however like its old version and that one's reprints it is.
    """
    vector = weighting.weigh(weights, background, terms)
    near = search(index, memory, vector, features)
    original = NOT_A_REPRINT if was_original else _original(memory, features, near)
    if original != NOT_A_REPRINT:
        return Intake(original, True, 0.0, vector, near)
    mass = _mass(memory, features, near)
    weighting.observe(background, terms.ids, mass, features.now)
    serial = store(memory, vector, features)
    enter(index, memory, serial, serial + 1)
    return Intake(serial, False, mass, vector, near)
