"""Labelled articles hidden in a dense stream."""

from datetime import timedelta

import msgspec
import numpy as np
from msgspec.structs import replace
from wordfreq import top_n_list

from storywire.records.dates import from_seconds
from storywire.records.internal import Input

ARTICLES_A_DAY = 5000


def hidden_among(labelled, wire):
    """Readings of the labelled file's busiest stretch: alone, and among the squeezed wire.

    The wire is squeezed to 5,000 articles a day, and so covers only a few days. It is laid over
    the days in which the file has most articles. An undated file is spread evenly over them.
    """
    span = timedelta(days=len(wire) / ARTICLES_A_DAY)
    if labelled[0].article.published_at is None:
        labelled = _spread(labelled, from_seconds(1.7e9), span)
    times = np.array([reading.article.published_at.timestamp() for reading in labelled])
    in_span = np.searchsorted(times, times + span.total_seconds()) - np.arange(len(times))
    start = labelled[in_span.argmax()].article.published_at
    mixed = labelled + _spread(wire, start, span)
    return labelled, sorted(mixed, key=lambda reading: reading.article.published_at)


def _spread(readings, start, span):
    return [
        replace(one, article=replace(one.article, published_at=start + span * n / len(readings)))
        for n, one in enumerate(readings)
    ]


def beside_a_giant(articles=50_000, small_stories=100):
    """One unlabelled story over ten days, and small labelled ones that share its main names."""
    chance = np.random.default_rng(0)
    words = np.array([word for word in top_n_list("en", 30_000)[150:] if word.isalpha()])
    language = 1 / np.arange(150, 150 + len(words))
    language /= language.sum()

    def article(day, own_words, label):
        own = chance.choice(own_words, 50, p=(p := 1 / np.arange(5, 5 + len(own_words))) / p.sum())
        text = chance.permutation(
            [*own, *words[np.searchsorted(language.cumsum(), chance.random(50))]]
        )
        return {
            "published_at": from_seconds(1.7e9 + day * 86400),
            "text": f"In Kestrel Bay, Odile Varga said that the {' the '.join(text)}.",
            "source": f"source {chance.integers(500)}",
            "language": "en",
            "story": label,
        }

    giant_words = chance.choice(words[:8000], 100, replace=False)
    planted = [article(day, giant_words, None) for day in chance.uniform(0, 10, articles)]
    for story in range(small_stories):
        own_words, start = chance.choice(words[:8000], 40, replace=False), chance.uniform(1, 9)
        planted += [article(start + chance.random(), own_words, f"s{story}") for _ in range(5)]
    planted.sort(key=lambda one: one["published_at"])
    return [Input(None, msgspec.json.encode(one), 0.0) for one in planted]
