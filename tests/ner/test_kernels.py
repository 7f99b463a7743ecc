"""Each kernel of the entity stage against a plain reference."""

import random
import unicodedata
from collections import Counter

import numpy as np
import pytest
import regex

from storywire.ner.matrices import panels_of, product
from storywire.ner.names import NOT_NAMES, PLACES, gather
from storywire.ner.pipelines import load_pipeline, load_stock
from storywire.ner.recogniser import recognise
from storywire.ner.terms import extract_terms
from storywire.ner.vocabulary import Vocabulary, term_of, vocabulary_of
from storywire.ner.words import words_of
from storywire.records import internal
from tests.news import SAMPLE, made_up_words

TEXTS = [f"{article['title']}\n\n {article['text']}" for article in SAMPLE]


def plain_words(text):
    return regex.findall(r"(?:\p{Lu}\.){2,}+|\w+", unicodedata.normalize("NFKC", text))


@pytest.mark.parametrize("shape", [(0, 3, 5), (1, 1, 1), (7, 40, 33), (100, 288, 288)])
def test_a_product_equals_numpys_and_each_row_is_the_same_alone(shape):
    height, depth, width = shape
    chance = np.random.default_rng(0)
    rows = chance.normal(size=(height, depth)).astype(np.float32)
    weights = chance.normal(size=(depth, width)).astype(np.float32)
    panels = panels_of(weights)
    result = product(rows, panels)
    np.testing.assert_allclose(result[:, :width], rows @ weights, atol=1e-3)
    assert all((product(rows[[n]], panels) == result[n]).all() for n in range(height))


@pytest.mark.parametrize("name", ["en_core_web_sm", "xx_ent_wiki_sm"])
def test_the_network_finds_what_spacys_own_loop_finds(name):
    texts = [*TEXTS, "", " ", "Angela Merkel", "Paris"]
    stock = [
        [(one.start_char, one.text, one.label_) for one in doc.ents if one.label_ not in NOT_NAMES]
        for doc in load_stock(name).pipe(texts)
    ]
    assert load_pipeline(name).network
    assert recognise(name, texts) == stock
    assert recognise(name, [""]) == [[]]


def test_the_networks_features_have_the_same_bits_in_any_batch():
    nlp, network, _ = load_pipeline("en_core_web_sm")
    docs = list(map(nlp.make_doc, TEXTS[:9]))
    alone = np.concatenate([network.encoder.predict([doc]) for doc in docs])
    assert (network.encoder.predict(docs) == alone).all()


def test_words_are_those_of_the_regular_expression():
    chance = random.Random(0)
    for _ in range(2000):
        text = "".join(chance.choices("AÉB...  aé1_-’\nकि𝒳½", k=chance.randrange(14)))
        normal, words = words_of(text)
        spans = zip(words.starts, words.ends, strict=True)
        assert [normal[start:end] for start, end in spans] == plain_words(text)
        assert words.lines.tolist() == [normal.count("\n", 0, start) for start in words.starts]


def test_terms_stay_right_when_the_cache_of_spellings_overflows():
    vocabulary = Vocabulary("en")
    spellings = [f"{word}{n}" for n in range(100) for word in made_up_words("many", 3000)]
    text, words = words_of(" ".join(spellings))
    first = vocabulary.terms_of(text, words)[0]
    assert first[::97].tolist() == [vocabulary._term(word) for word in spellings[::97]]
    assert (vocabulary.terms_of(text, words)[0] == first).all()


def test_terms_are_counted_as_a_plain_count_does():
    vocabulary = vocabulary_of("en")
    for text, mentions in zip(TEXTS, recognise("en_core_web_sm", TEXTS), strict=True):
        names = gather(mentions)
        spelled = [(vocabulary._term(word), word) for word in plain_words(text)]
        sequence = [term for term, _ in spelled if term]
        frequencies = {term: vocabulary._frequencies.get(term, 0.0) for term in sequence}
        rows = {}
        for term, count in Counter(sequence).items():
            word = next(word for other, word in spelled if other == term)
            kind = internal.NUMBER if word.isdigit() else internal.WORD
            rows[term] = [word, count, sequence.index(term), kind]
        for name in names:
            parts = [t for word in plain_words(name.text) if (t := vocabulary._term(word)) in rows]
            kind = internal.PLACE_WORD if name.label in PLACES else internal.NAME_WORD
            for term in parts:
                rows[term][3] = max(rows[term][3], kind)
            if parts:
                whole, position = term_of(f"@{name.key}"), max(map(sequence.index, parts))
                rows[whole] = [name.text, name.count, position, internal.WHOLE_NAME]
                frequencies[whole] = min(map(frequencies.get, parts)) / (10 if parts[1:] else 1)
        terms = extract_terms(text, names, vocabulary)
        found = np.frombuffer(terms.rows, internal.TERM_LAYOUT).tolist()
        spellings = terms.spellings.split("\n")
        assert {row[0]: [w, *row[1:4]] for row, w in zip(found, spellings, strict=True)} == rows
        assert {row[0]: row[4] for row in found} == pytest.approx(frequencies)
        for row, word in zip(found, spellings, strict=True):
            if row[3] in (internal.NAME_WORD, internal.PLACE_WORD, internal.WHOLE_NAME):
                assert found[row[5]][3] == internal.WHOLE_NAME
                parts = set(map(vocabulary._term, plain_words(spellings[row[5]])))
                assert parts >= set(map(vocabulary._term, plain_words(word)))
