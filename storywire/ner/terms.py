"""An article's words and names as terms: stemmed, counted, and known by stable hashes."""

import unicodedata
from functools import cache
from hashlib import blake2b

import numpy as np
import regex
import spacy
import Stemmer
import wordfreq
from numpy.typing import NDArray

from storywire.ner.names import PLACES, Name
from storywire.records.internal import (
    NAME_WORD,
    NUMBER,
    PLACE_WORD,
    SKETCH_BYTES,
    TERM_LAYOUT,
    WHOLE_NAME,
    WORD,
    Terms,
)

# Scripts that put no spaces between words (or, in Korean, between a word and its particles).
UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)
_WORD = regex.compile(r"(?:\p{Lu}\.){2,}+|\w++")
_LAYOUT = np.dtype(TERM_LAYOUT)
_LONGEST_WORD = 40
_MOST_WORDS = 65_535  # counts and positions have 16 bits
_CACHED_WORDS = 200_000
_STOP = 0
_SKETCHED_TERMS = 120


def _hash64(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


_MULTIPLIERS = np.array(
    [_hash64(f"sketch {index}") | 1 for index in range(SKETCH_BYTES + 2)], np.uint64
)


def _hash(text: str) -> int:
    return _hash64(text) & 0xFFFFFFFF or 1


def words_of(text: str) -> list[str]:
    if not text.isascii():
        text = UNSPACED.sub(_character_pairs, unicodedata.normalize("NFKC", text))
    return _WORD.findall(text)


def _character_pairs(run: regex.Match[str]) -> str:
    text = run.group()
    return f" {' '.join(text[at : at + 2] for at in range(max(len(text) - 1, 1)))} "


class Vocabulary(dict[str, int]):
    """One language's words, as spelled, to their terms. A stop word's term is 0."""

    def __init__(self, language: str) -> None:
        super().__init__()
        try:
            self.stop_words = frozenset(spacy.util.get_lang_class(language).Defaults.stop_words)
        except ImportError:
            self.stop_words = frozenset()
        try:
            self._stem = Stemmer.Stemmer(language, 0).stemWord
        except KeyError:
            self._stem = lambda word: word[:7]  # a fair stemmer for most suffixing languages
        self.frequencies: dict[int, float] = {}
        if language in wordfreq.available_languages("small"):
            for word, frequency in wordfreq.get_frequency_dict(language, "small").items():
                term = _hash(self._stem(word))
                self.frequencies[term] = self.frequencies.get(term, 0.0) + frequency

    def __missing__(self, word: str) -> int:
        if len(self) > _CACHED_WORDS:
            self.clear()
        folded = word.casefold().replace(".", "")
        is_acronym = len(folded) == 2 and word.isupper()  # "US" is not "us"
        is_stop = word.lower() in self.stop_words and not is_acronym
        if is_stop or len(folded) > _LONGEST_WORD or (len(folded) < 2 and folded.isascii()):
            term = _STOP
        else:
            term = _hash(folded.upper() if is_acronym else self._stem(folded))
        if len(word) <= _LONGEST_WORD:
            self[word] = term
        return term


@cache
def vocabulary_of(language: str) -> Vocabulary:
    return Vocabulary(language)


def extract_terms(text: str, names: list[Name], vocabulary: Vocabulary) -> Terms:
    words = words_of(text)[:_MOST_WORDS]
    sequence = np.fromiter(map(vocabulary.__getitem__, words), np.uint32, len(words))
    places = np.flatnonzero(sequence)
    sequence = sequence[places]
    ids, firsts, counts = np.unique(sequence, return_index=True, return_counts=True)
    spellings = [words[place] for place in places[firsts].tolist()]
    known = ids.tolist()
    first_use = dict(zip(known, firsts.tolist(), strict=True))
    frequency_of = vocabulary.frequencies.get

    kind_of: dict[int, int] = {}
    name_rows = []
    for name in names:
        parts = [term for word in words_of(name.text) if (term := vocabulary[word]) in first_use]
        if not parts:
            continue
        kind = PLACE_WORD if name.label in PLACES else NAME_WORD
        for term in parts:
            kind_of[term] = max(kind, kind_of.get(term, kind))
        # A name is no more frequent than its rarest word, and a phrase is far less so.
        frequency = min(frequency_of(term, 0.0) for term in parts) / (1 if len(parts) == 1 else 10)
        position = max(first_use[term] for term in parts)
        count = min(name.labels.total(), _MOST_WORDS)
        name_rows.append((_hash(f"@{name.key}"), count, position, WHOLE_NAME, frequency))
        spellings.append(name.text)

    rows = np.empty(len(ids), _LAYOUT)
    rows["id"], rows["count"], rows["position"] = ids, counts, firsts
    rows["frequency"] = [frequency_of(term, 0.0) for term in known]
    rows["kind"] = [
        kind_of.get(term) or (NUMBER if word.isdigit() else WORD)
        for term, word in zip(known, spellings, strict=False)
    ]
    packed = rows.tobytes() + np.array(name_rows, _LAYOUT).tobytes()
    return Terms(packed, "\n".join(spellings), _sketch(sequence))


def _sketch(sequence: NDArray[np.uint32]) -> bytes:
    """One byte of each of several MinHashes over the opening's three-term phrases."""
    opening = np.zeros(max(min(len(sequence), _SKETCHED_TERMS), 3), np.uint64)
    opening[: len(sequence)] = sequence[:_SKETCHED_TERMS]
    phrases = opening[:-2] * _MULTIPLIERS[-1] + opening[1:-1] * _MULTIPLIERS[-2] + opening[2:]
    smallest = (phrases[:, None] * _MULTIPLIERS[:SKETCH_BYTES]).min(axis=0)
    return bytes((smallest >> np.uint64(32)).astype(np.uint8))
