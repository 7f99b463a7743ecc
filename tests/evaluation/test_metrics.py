from itertools import combinations

import numpy as np
import pytest

from storywire.evaluation.metrics import score


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_their_definitions(seed):
    labels, stories = np.random.default_rng(seed).integers([[5], [9]], size=(2, 60))
    same_label, same_story = labels[:, None] == labels, stories[:, None] == stories
    both = (same_label & same_story).sum(1)
    precision, recall = (both / same_story.sum(1)).mean(), (both / same_label.sum(1)).mean()
    pairs = list(combinations(range(60), 2))
    true, found = ({pair for pair in pairs if same[pair]} for same in (same_label, same_story))
    scores = score(labels.tolist(), stories.tolist())
    assert scores[:3] == pytest.approx((precision, recall, 2 / (1 / precision + 1 / recall)))
    assert scores.pair_f1 == pytest.approx(2 * len(true & found) / (len(true) + len(found)))
    assert abs(scores.ami) < 0.15


def test_a_perfect_grouping_scores_one():
    assert score("aabc", "xxyz") == pytest.approx((1, 1, 1, 1, 1))
