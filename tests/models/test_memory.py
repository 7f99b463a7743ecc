import numpy as np
import pytest

from storywire.models import index, similarity, weighting
from storywire.models import memory as articles
from storywire.models.storylines import Shape, StorylineModel
from storywire.models.weighting import Terms, Weighting, empty_background

WEIGHTING = Weighting(0.5, 2.0, 1.2, 1e5, 0.25, 0.3, np.array([1, 0.5, 1.5, 2, 0.3]))
FEATURES = articles.Features(0.0, 0.0, 0, 0.0, np.zeros(32, np.uint8), np.zeros(4, np.uint8))


def random_terms(chance, vocabulary, size):
    return Terms(
        chance.choice(vocabulary, size, replace=False),
        chance.integers(1, 6, size).astype(np.uint16),
        chance.integers(200, size=size).astype(np.uint16),
        chance.integers(5, size=size).astype(np.uint8),
        chance.uniform(0, 2e-4, size).astype(np.float32),
        np.zeros(size, np.uint32),
        chance.uniform(0, 1e-3, size).astype(np.float32),
    )


def test_weights_match_the_formula():
    chance, background = np.random.default_rng(0), empty_background()
    vocabulary = chance.integers(2**32, size=300).astype(np.uint32)
    seen = [random_terms(chance, vocabulary, 50).ids for _ in range(40)]
    for ids in seen:
        weighting.observe(background, ids, 1.0, 0.0)
    terms = random_terms(chance, vocabulary, 150)
    uses = sum(np.isin(terms.ids, ids) for ids in seen)
    share = (uses + 2e5 * terms.frequencies + 0.5) / (2000 + 1e5 + 2000)
    in_language = np.log(0.02 / (2 * terms.frequencies + 1e-5))
    explained = np.maximum(np.log(terms.topic_probabilities / share), 0)
    expected = (
        np.sqrt(terms.counts)
        * (1 + 2 * np.exp(terms.positions / -35))
        * WEIGHTING.kind_weights[terms.kinds]
        * (0.75 * np.log(0.02 / share) + 0.25 * in_language - 0.3 * explained) ** 1.2
    )
    rows = np.argsort(-expected)[: weighting.KEPT_TERMS]
    vector = weighting.weigh(WEIGHTING, background, terms)
    assert vector.rows.tolist() == rows.tolist()
    unit = expected[rows] / np.linalg.norm(expected[rows])
    np.testing.assert_allclose(vector.weights / weighting.WEIGHT_SCALE, unit, atol=2e-5)


def filled(chance, count, terms_each):
    # Multiples of 512 make terms collide in both hash tables.
    vocabulary = np.arange(1, 1500, dtype=np.uint32) * 512
    memory, vectors, dense = articles.empty_memory(8, 4, 32), [], np.zeros((count, 1500))
    for serial in range(count):
        terms = random_terms(chance, vocabulary + vocabulary // 512 % 61, terms_each)
        vectors.append(weighting.weigh(WEIGHTING, empty_background(), terms))
        dense[serial, vectors[-1].ids // 512] = vectors[-1].weights / weighting.WEIGHT_SCALE
        if serial == len(memory.live):
            memory = articles.doubled(memory)
        articles.store(memory, vectors[-1], FEATURES)
    return memory, vectors, dense


def test_cosines_match_a_dense_product():
    memory, vectors, dense = filled(np.random.default_rng(1), 40, 120)
    everyone, some = np.arange(40), np.array([3, 9])
    np.testing.assert_allclose(similarity.cosines(memory, everyone, everyone), dense @ dense.T)
    np.testing.assert_allclose(similarity.cosines(memory, some, everyone), dense[some] @ dense.T)
    shares = similarity.shared_weight(memory, vectors[0], some) / weighting.WEIGHT_SCALE**2
    np.testing.assert_allclose(shares, (dense[0] * dense[some].sum(0))[vectors[0].ids // 512])


def test_a_search_finds_what_a_scan_finds_and_skips_the_forgotten_and_withdrawn():
    memory, vectors, dense = filled(np.random.default_rng(2), 100, 30)
    postings = index.index_of(memory, 0)
    memory.span[articles.OLDEST], memory.live[50] = 10, 0
    for query in (5, 50, 99):
        similarities = dense @ dense[query]
        similarities[[*range(10), 50]] = 0
        found = similarity.search(postings, memory, vectors[query], FEATURES)
        best = np.argsort(-similarities)[:20]
        assert found.serials[:20].tolist() == best.tolist()
        assert found.similarities[:20] == pytest.approx(similarities[best])
    assert not postings.scores.any()


def test_an_index_that_grew_and_forgot_finds_what_one_built_afresh_finds():
    chance, model = np.random.default_rng(3), StorylineModel.start(Shape(1, 2, 1, 1.0, 4, 32), 0)
    common, rebuilt = np.arange(1, 41, dtype=np.uint32), set()
    for serial in range(4000):
        rare = chance.integers(50, 50 + serial * 20 + 200) + np.arange(10, dtype=np.uint32)
        terms = random_terms(chance, np.append(common, rare).astype(np.uint32), 40)
        vector = model.take_in(WEIGHTING, terms, FEATURES, was_original=True).vector
        model.memory.span[articles.OLDEST] = max(serial - 1500, 0)
        rebuilt.add(int(model.index.tallies[index.BASE]))
        if serial % 100 == 99:
            fresh = index.index_of(model.memory, 0)
            grown, afresh = (
                similarity.search(one, model.memory, vector, FEATURES).serials.tolist()
                for one in (model.index, fresh)
            )
            assert grown == afresh
            assert grown[0] == serial
            assert len(model.index.serials) < 2 * len(fresh.serials)
    assert len(rebuilt) > 1


def test_the_budget_of_postings_is_shared_by_claim_and_short_lists_are_read_whole():
    depths = index._shared_out(np.array([1000, 10**6, 10**6, 0]), np.array([1.0, 4.0, 1.0, 9.0]))
    assert depths.tolist() == [1000, 12_000, 3000, 0]
