"""An article's words and names, counted as terms."""

from typing import Any

import numpy as np

from storywire.models.kernel import F32, I32, I64, U8, U32, U64, kernel, tight_kernel
from storywire.ner.names import PLACES, Name
from storywire.ner.vocabulary import STOP, Vocabulary, hash64, term_of
from storywire.ner.words import Words, words_of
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

_LAYOUT = np.dtype(TERM_LAYOUT)
_MOST_WORDS = 65_535  # counts and positions have 16 bits
_SKETCHED_TERMS = 120
_LINE_FEED = ord("\n")
_MULTIPLIERS = np.array(
    [hash64(f"sketch {index}") | 1 for index in range(SKETCH_BYTES + 2)], np.uint64
)


def extract_terms(text: str, names: list[Name], vocabulary: Vocabulary) -> Terms:
    # Each name gets a line ahead of the text, so that one pass finds the words of both.
    lines, words = words_of("\n".join([*[name.text for name in names], text]))
    terms, frequencies = vocabulary.terms_of(lines, words)
    about_names = [
        number
        for name in names
        for number in (
            term_of(f"@{name.key}"),
            name.count,
            PLACE_WORD if name.label in PLACES else NAME_WORD,
        )
    ]
    rows = np.zeros(len(terms) + len(names), _LAYOUT)
    count, spelled, used, sketch = _count(
        words, terms, frequencies, np.array(about_names, np.int64).reshape(-1, 3), rows
    )
    spellings = str(spelled.data, "utf-32-le") + "".join(
        [f"{names[n].text}\n" for n in used.tolist()]
    )
    return Terms(rows[:count].tobytes(), spellings[:-1], sketch.tobytes())


@kernel
def _count(
    words: Words, terms: U32, frequencies: F32, names: I64, rows: Any
) -> tuple[int, U32, I64, U8]:
    """Fill a row for each distinct word, and then for each name that has one of those words.

    Returns the number of rows, the words' spellings as lines, those names, and the sketch.
    """
    first = int(np.searchsorted(words.lines, len(names)))
    last = min(len(terms), first + _MOST_WORDS)
    slots = np.full(4 << int(np.log2(last - first + 1)), -1, np.int32)
    sequence, spelled = np.empty(last - first, np.uint64), np.empty(2 * len(words.codes), np.uint32)
    count = position = written = 0
    for word in range(first, last):
        if terms[word] == STOP:
            continue
        slot = _slot_of(slots, rows, terms[word])
        if slots[slot] < 0:
            slots[slot], row = count, rows[count]
            row["id"], row["position"], row["frequency"] = terms[word], position, frequencies[word]
            row["kind"] = NUMBER if words.numeric[word] else WORD
            for code in words.codes[words.starts[word] : words.ends[word]]:
                spelled[written] = code
                written += 1
            spelled[written] = _LINE_FEED
            count, written = count + 1, written + 1
        rows[slots[slot]]["count"] += 1
        sequence[position] = terms[word]
        position += 1

    parts = np.zeros(len(names), np.int64)
    for word in range(first):
        name, found = words.lines[word], slots[_slot_of(slots, rows, terms[word])]
        if found >= 0:
            count += parts[name] == 0
            parts[name] += 1
            part, whole = rows[found], rows[count - 1]
            whole["id"], whole["count"] = names[name, 0], min(names[name, 1], _MOST_WORDS)
            whole["name"] = count - 1
            if not part["name"] or rows[part["name"]]["count"] < whole["count"]:
                part["name"] = count - 1
            part["kind"] = max(part["kind"], names[name, 2])
            whole["kind"], whole["position"] = WHOLE_NAME, max(whole["position"], part["position"])
            # A name is no more frequent than its rarest word, and a phrase is far less so.
            if parts[name] == 1:
                whole["frequency"] = part["frequency"]
            else:
                so_far = whole["frequency"] / (10 if parts[name] == 2 else 1)
                whole["frequency"] = min(so_far, part["frequency"] / 10)
    return count, spelled[:written], np.flatnonzero(parts), _sketch(sequence[:position])


@tight_kernel
def _slot_of(slots: I32, rows: Any, term: np.uint32) -> int:
    slot = int(term) & (len(slots) - 1)
    while slots[slot] >= 0 and rows[slots[slot]]["id"] != term:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _sketch(sequence: U64) -> U8:
    """One byte of each of several MinHashes over the opening's three-term phrases."""
    opening = np.zeros(max(min(len(sequence), _SKETCHED_TERMS), 3), np.uint64)
    for position, term in enumerate(sequence[:_SKETCHED_TERMS]):
        opening[position] = term
    smallest = np.full(SKETCH_BYTES, np.iinfo(np.uint64).max, np.uint64)
    for start in range(len(opening) - 2):
        phrase = opening[start] * _MULTIPLIERS[-1] + opening[start + 1] * _MULTIPLIERS[-2]
        phrase += opening[start + 2]
        for index in range(SKETCH_BYTES):
            smallest[index] = min(smallest[index], phrase * _MULTIPLIERS[index])
    return (smallest >> np.uint64(32)).astype(np.uint8)
