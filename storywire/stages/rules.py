"""Settings and records, in the form that the storyline model takes them."""

import math
from typing import Any, TypeVar

import msgspec
import numpy as np

from storywire.models import rcrp
from storywire.models.assignment import Likelihood, Rules
from storywire.models.memory import Features
from storywire.models.particles import Target
from storywire.models.regroup import Cohesion
from storywire.models.storylines import Shape
from storywire.models.weighting import Terms, Weighting
from storywire.records.dates import DAY
from storywire.records.internal import SKETCH_BYTES, TERM_LAYOUT, Mixed
from storywire.settings import FITTED, ModelSettings
from storywire.stages.base import stable_hash

_LAYOUT = np.dtype(TERM_LAYOUT)
# A story's size stops mattering about where its articles fill an article's list of neighbours.
_DILUTION_CAP = 24.0

# What the default settings become at the ends of `granularity`.
_EVENT = {
    "concentration": 0.004,
    "revival": 0.01,
    "decay_epochs": 2.0,
    "time_discount": 0.15,
    "time_discount_length": 0.05,
    "cohesion_length": 0.2,
}
_STORYLINE = {
    "concentration": 0.00214,
    "concentration_length": -0.4,
    "revival": 0.116,
    "decay_epochs": 35.0,
    "dilution": 1.11,
    "crowding": 0.89,
    "kernel_power": 2.13,
    "evidence_power": 2.45,
    "time_discount": 0.0,
    "time_discount_length": 0.0,
    "time_discount_crowding": 0.0,
    "number_weight": 0.18,
    "name_weight": 1.17,
    "place_weight": 2.6,
    "whole_name_weight": 1.05,
    "lead_boost": 20.0,
    "surprise_power": 1.44,
    "cohesion_bar": -0.84,
    "cohesion_length": 0.0,
    "merge_margin": 0.6,
}
_SIGNED = frozenset({"concentration_length", "cohesion_bar", "cohesion_length"})

Group = TypeVar("Group", Likelihood, Cohesion)


def at_granularity(settings: ModelSettings) -> ModelSettings:
    named: dict[Any, float] = {"event": -1.0, "storyline": 1.0}
    level = float(named.get(settings.granularity, settings.granularity))
    shifted = {}
    # A shift from the defaults, so that it also applies to settings that the user has fitted.
    for name, end in (_STORYLINE if level > 0 else _EVENT).items():
        value, default = getattr(settings, name), FITTED[name]
        if name in _SIGNED:
            shifted[name] = value + abs(level) * (end - default)
        elif end > 0 and default > 0:
            shifted[name] = value * (end / default) ** abs(level)
        else:
            shifted[name] = max(value + abs(level) * (end - default), 0.0)
    return msgspec.structs.replace(settings, granularity=0.0, **shifted)


def shape_of(settings: ModelSettings) -> Shape:
    return Shape(
        settings.particles,
        settings.particle_window,
        settings.window_epochs,
        settings.epoch_hours / 24,
        settings.topics,
        SKETCH_BYTES,
    )


def weighting_of(settings: ModelSettings) -> Weighting:
    given = at_granularity(settings)
    kinds = ("word", "number", "name", "place", "whole_name")
    return Weighting(
        given.repeat_power,
        given.lead_boost,
        given.surprise_power,
        given.language_prior,
        given.language_share,
        given.topic_discount,
        np.array([getattr(given, f"{kind}_weight") for kind in kinds]),
    )


def rules_of(settings: ModelSettings) -> Rules:
    given = at_granularity(settings)
    prior = rcrp.Prior(given.window_epochs, given.decay_epochs, given.revival)
    return Rules(
        _group(Likelihood, given),
        Target(prior, given.evidence_power, given.dilution, _DILUTION_CAP, given.sharpness),
        _group(Cohesion, given),
        given.resample_below,
        given.rejuvenation_moves,
        given.move_margin,
        given.regroup,
    )


def _group(kind: type[Group], settings: ModelSettings) -> Group:
    return kind(*(float(getattr(settings, name)) for name in kind._fields))


def model_input(article: Mixed, topics: int) -> tuple[Terms, Features]:
    rows = np.frombuffer(article.terms.rows, _LAYOUT)
    terms = Terms(
        rows["id"].copy(),
        rows["count"].copy(),
        rows["position"].copy(),
        rows["kind"].copy(),
        rows["frequency"].copy(),
        rows["name"].copy(),
        np.frombuffer(article.term_probabilities, np.float32).copy(),
    )
    shares = np.frombuffer(article.mixture, np.float32)
    informative = len(shares) == topics
    mixture = (np.sqrt(shares) * 255 + 0.5 if informative else np.zeros(topics)).astype(np.uint8)
    features = Features(
        day=article.time / DAY,
        now=article.now / DAY,
        outlet=stable_hash(article.outlet),
        length=math.log((len(rows) + 1) / 100),
        sketch=np.frombuffer(article.terms.sketch, np.uint8).copy(),
        mixture=mixture,
    )
    return terms, features


def confidence(settings: ModelSettings, log_odds: float, founded: bool) -> float:
    """The filter's odds are overconfident; this is Platt's scaling of them."""
    offset = settings.confidence_founding if founded else settings.confidence_joining
    return probability(settings.confidence_slope * log_odds + offset)


def probability(log_odds: float) -> float:
    return round(0.5 + 0.5 * math.tanh(log_odds / 2), 3)
