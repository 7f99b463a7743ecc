from collections import Counter

import numpy as np

from storywire.models.memory import TAGS
from storywire.models.storylines import Shape, StorylineModel
from storywire.models.weighting import Terms
from tests.models.test_memory import FEATURES, WEIGHTING

SHAPE = Shape(1, 2, 1, 1.0, 4, 32)


def described(model, *rows):
    """Rows are (spelling, kind, row of its name), strongest first."""
    spellings, kinds, names = zip(*rows, strict=True)
    terms = Terms(
        np.array([int.from_bytes(word.encode()[-3:]) << 2 for word in spellings], np.uint32),
        np.ones(len(rows), np.uint16),
        np.arange(len(rows), dtype=np.uint16) * 5,
        np.array(kinds, np.uint8),
        np.zeros(len(rows), np.float32),
        np.array(names, np.uint32),
        np.zeros(0, np.float32),
    )
    intake = model.take_in(WEIGHTING._replace(kind_weights=np.ones(5)), terms, FEATURES, True)
    model.partition.particles.story_of[intake.serial] = 0
    return [text.splitlines() for text in model.describe(intake, terms, "\n".join(spellings))]


def test_an_article_is_described_by_whole_names_and_by_what_its_peers_share():
    model = StorylineModel.start(SHAPE, 0)
    first = [("flood", 0, 0), ("Ines", 2, 5), ("Calloway", 2, 5), ("200", 1, 0), ("bänk", 0, 0)]
    own = [["Ines Calloway!"], ["flood", "bänk"]]
    assert described(model, *first, ("Ines Calloway!", 4, 5)) == own * 2
    second = [("boats", 0, 0), ("bänk", 0, 0), ("Marlow", 3, 3), ("Marlow Cross", 4, 3)]
    assert described(model, *second) == [[], ["bänk"], ["Marlow Cross"], ["boats", "bänk"]]


def test_a_profile_matches_a_plain_count():
    chance, model = np.random.default_rng(0), StorylineModel.start(SHAPE, 0)
    tags, mixtures = model.memory.tags, model.memory.mixtures
    tags[:] = chance.integers(1, 30, tags.shape) << 2 | chance.integers(3, size=tags.shape)
    tags[::3, 5:TAGS] = 0
    mixtures[:] = chance.integers([250, 30, 150, 200], size=mixtures.shape)
    for size in (0, 1, 24):
        serials = chance.choice(256, size, replace=False).tolist()
        names, words, topics = model.profile(serials, 0.1)
        for pairs, table in ((names, tags[serials, :TAGS]), (words, tags[serials, TAGS:])):
            scores = Counter()
            for (_, rank), tag in np.ndenumerate(table):
                if tag:
                    scores[tag >> 2] += 32 - rank
            best = [table[table >> 2 == term].max() for term, _ in scores.most_common(10)]
            assert [table[pair] for pair in pairs] == best
        squares = (mixtures[serials] ** 2.0).sum(axis=0)
        shares = squares / max(squares.sum(), 1)
        assert topics == [
            (n, round(1000 * shares[n])) for n in np.argsort(-shares) if shares[n] >= 0.1
        ]
