"""Labelled articles hidden in a dense stream."""

from datetime import timedelta

import numpy as np
from msgspec.structs import replace

from storywire.records.dates import from_seconds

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
