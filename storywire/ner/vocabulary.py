"""One language's words as terms: stemmed, and known by stable hashes."""

from functools import cache, lru_cache
from hashlib import blake2b

import numpy as np
import Stemmer

from storywire.models.kernel import F32, I64, U32, U64, kernel, tight_kernel
from storywire.ner.words import Words

STOP = 0
_LONGEST_WORD = 40
_CACHE_SETS = 1 << 16
_CACHE_WAYS = 4


def hash64(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


@lru_cache(maxsize=1 << 13)
def term_of(text: str) -> int:
    return hash64(text) & 0xFFFFFFFF or 1


class Vocabulary:
    def __init__(self, language: str) -> None:
        import spacy
        import wordfreq

        try:
            self.stop_words = frozenset(spacy.util.get_lang_class(language).Defaults.stop_words)
        except ImportError:
            self.stop_words = frozenset()
        try:
            self._stem = Stemmer.Stemmer(language, 0).stemWord
        except KeyError:
            self._stem = lambda word: word[:7]  # a fair stemmer for most suffixing languages
        self._frequencies: dict[int, float] = {}
        if language in wordfreq.available_languages("small"):
            for word, frequency in wordfreq.get_frequency_dict(language, "small").items():
                term = term_of(self._stem(word))
                self._frequencies[term] = self._frequencies.get(term, 0.0) + frequency
        # The latest spellings, each with its term and that term's frequency.
        shape = _CACHE_SETS, _CACHE_WAYS
        self._cache = np.zeros(shape, np.uint64), np.zeros(shape, np.uint32), np.zeros(shape, "f4")

    def terms_of(self, text: str, words: Words) -> tuple[U32, F32]:
        """Each word's term, or STOP, and its frequency in the language at large."""
        terms, frequencies, missing = _look_up(*self._cache, words.spellings)
        if len(missing):
            spans = zip(words.starts[missing].tolist(), words.ends[missing].tolist(), strict=True)
            found = [self._term(text[start:end]) for start, end in spans]
            terms[missing] = found
            frequencies[missing] = [self._frequencies.get(term, 0.0) for term in found]
            _enter(*self._cache, words.spellings[missing], terms[missing], frequencies[missing])
        return terms, frequencies

    def _term(self, word: str) -> int:
        folded = word.casefold().replace(".", "")
        is_acronym = len(folded) == 2 and word.isupper()  # "US" is not "us"
        is_stop = word.lower() in self.stop_words and not is_acronym
        if is_stop or len(folded) > _LONGEST_WORD or (len(folded) < 2 and folded.isascii()):
            return STOP
        return term_of(folded.upper() if is_acronym else self._stem(folded))


@cache
def vocabulary_of(language: str) -> Vocabulary:
    return Vocabulary(language)


@tight_kernel
def _place(keys: U64, spelling: np.uint64) -> tuple[int, int]:
    row = int(spelling & np.uint64(_CACHE_SETS - 1))
    for way in range(_CACHE_WAYS):
        if keys[row, way] == spelling:
            return row, way
    return row, -1


@kernel
def _look_up(keys: U64, terms: U32, frequencies: F32, spellings: U64) -> tuple[U32, F32, I64]:
    count, misses = len(spellings), 0
    found = np.empty(count, np.uint32), np.empty(count, np.float32), np.empty(count, np.int64)
    for index, spelling in enumerate(spellings):
        row, way = _place(keys, spelling)
        found[0][index], found[1][index] = terms[row, way], frequencies[row, way]
        found[2][misses] = index
        misses += way < 0
    return found[0], found[1], found[2][:misses]


@tight_kernel
def _enter(
    keys: U64, terms: U32, frequencies: F32, spellings: U64, new_terms: U32, new_frequencies: F32
) -> None:
    for index, spelling in enumerate(spellings):
        row, way = _place(keys, spelling)
        if way < 0:
            for way in range(_CACHE_WAYS - 1, 0, -1):
                keys[row, way], terms[row, way] = keys[row, way - 1], terms[row, way - 1]
                frequencies[row, way] = frequencies[row, way - 1]
            keys[row, 0], terms[row, 0] = spelling, new_terms[index]
            frequencies[row, 0] = new_frequencies[index]
