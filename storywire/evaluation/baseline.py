"""The plain method to beat: one pass over TF-IDF vectors, joining the nearest centroid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from storywire.evaluation.metrics import Groups

THRESHOLD = 0.17
_BLOCK = 256


def tf_idf_stories(texts: Sequence[str], days: Sequence[float]) -> Groups:
    """Its word weights come from all the texts, which a tracker of a stream cannot have."""
    vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True, dtype=np.float32)
    return single_pass(vectorizer.fit_transform(texts), days, THRESHOLD)


def single_pass(vectors: Any, days: Sequence[float], threshold: float) -> Groups:
    """Join the nearest story if cosine × exp(-idle days / 7) is above the threshold."""
    count, made = len(days), 0
    stories, squares, last_days = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
    for start in range(0, count, _BLOCK):
        block = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        rows = block if isinstance(block, np.ndarray) else block.toarray()
        for index, dots in enumerate(rows, start):
            sums = np.bincount(stories[:index], dots[:index], made + 1)
            idle = np.abs(days[index] - last_days[:made])
            scores = sums[:made] / np.sqrt(squares[:made] + 1e-9) * np.exp(-idle / 7)
            story = int(scores.argmax()) if made and scores.max() > threshold else made
            made += story == made
            stories[index], last_days[story] = story, days[index]
            squares[story] += 2 * sums[story] + dots[index]
    return stories
