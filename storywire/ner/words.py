"""Cutting a text into words, in one pass over its code points."""

import sys
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from storywire.models.kernel import I64, U8, U32, U64, kernel

# Scripts that put no spaces between words (or, in Korean, between a word and its particles).
_UNSPACED_RUN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)
_IN_WORD, _CAPITAL, _DIGIT, _UNSPACED = 1, 2, 4, 8
_FULL_STOP, _LINE_FEED = ord("."), ord("\n")


class Words(NamedTuple):
    """A word is an acronym with full stops, or a run of letters, marks and digits."""

    codes: U32  # of the whole text
    starts: I64
    ends: I64
    lines: I64
    spellings: U64  # hashes, never zero
    numeric: U8


def words_of(text: str) -> tuple[str, Words]:
    """The text in its normal form, and the words in that."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        if _classes()[_codes(text)].max() >= _UNSPACED:
            text = _UNSPACED_RUN.sub(_character_pairs, text)
    return text, _scan(_codes(text), _classes())


def _codes(text: str) -> U32:
    return np.frombuffer(bytearray(text, "utf-32-le"), np.uint32)


def _character_pairs(run: regex.Match[str]) -> str:
    text = run.group()
    return f" {' '.join(text[at : at + 2] for at in range(max(len(text) - 1, 1)))} "


@cache
def _classes() -> U8:
    classes = np.zeros(sys.maxunicode + 1, np.uint8)
    everything = np.arange(len(classes), dtype="<u4").tobytes().decode("utf-32-le", "replace")
    patterns = {
        _IN_WORD: r"\w+",
        _CAPITAL: r"\p{Lu}+",
        _DIGIT: r"\d+",
        _UNSPACED: _UNSPACED_RUN.pattern,
    }
    for flag, pattern in patterns.items():
        for run in regex.finditer(pattern, everything):
            classes[run.start() : run.end()] |= flag
    return classes


@kernel
def _scan(codes: U32, classes: U8) -> Words:
    most = len(codes) // 2 + 1
    starts, ends, lines = np.empty((3, most), np.int64)
    spellings, numeric = np.empty(most, np.uint64), np.empty(most, np.uint8)
    count = line = start = 0
    while start < len(codes):
        if not classes[codes[start]] & _IN_WORD:
            line += codes[start] == _LINE_FEED
            start += 1
            continue
        end = start
        while end + 1 < len(codes) and codes[end + 1] == _FULL_STOP:
            if not classes[codes[end]] & _CAPITAL:
                break
            end += 2
        if end < start + 4:
            end = start
            while end < len(codes) and classes[codes[end]] & _IN_WORD:
                end += 1
        spelling, common = np.uint64(0), _DIGIT
        for code in codes[start:end]:
            spelling = (spelling ^ np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
            spelling ^= spelling >> np.uint64(29)
            common &= classes[code]
        starts[count], ends[count], lines[count] = start, end, line
        spellings[count], numeric[count] = max(spelling, np.uint64(1)), common
        count, start = count + 1, end
    return Words(
        codes, starts[:count], ends[:count], lines[:count], spellings[:count], numeric[:count]
    )
