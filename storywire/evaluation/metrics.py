"""How well one grouping of articles matches another."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Groups = NDArray[np.int64]


class Scores(NamedTuple):
    precision: float
    recall: float
    f1: float
    ami: float
    pair_f1: float


def numbered(names: Sequence[Hashable]) -> Groups:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _overlaps(labels: Groups, stories: Groups) -> tuple[Groups, Groups, Groups]:
    """For each label and story that share articles: how many, and the size of each."""
    width = stories.max() + 1
    cells, shared = np.unique(labels * width + stories, return_counts=True)
    return shared, np.bincount(labels)[cells // width], np.bincount(stories)[cells % width]


def b_cubed(labels: Groups, stories: Groups) -> tuple[float, float, float]:
    """Precision, recall and F1, each article counting equally."""
    shared, label_sizes, story_sizes = _overlaps(labels, stories)
    precision = float((shared**2 / story_sizes).sum()) / len(labels)
    recall = float((shared**2 / label_sizes).sum()) / len(labels)
    return precision, recall, 2 * precision * recall / (precision + recall)


def pair_f1(labels: Groups, stories: Groups) -> float:
    shared, label_sizes, story_sizes = _overlaps(labels, stories)
    in_either = int((shared * (label_sizes + story_sizes - 2)).sum())
    return 2 * int((shared * (shared - 1)).sum()) / in_either if in_either else 1.0


def score(labels: Sequence[Hashable], stories: Sequence[Hashable]) -> Scores:
    from sklearn.metrics import adjusted_mutual_info_score

    truth, found = numbered(labels), numbered(stories)
    ami = float(adjusted_mutual_info_score(truth, found))
    return Scores(*b_cubed(truth, found), ami, pair_f1(truth, found))
