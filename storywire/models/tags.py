"""The names and words that characterise an article or a story, or that tie the two together.

An article's tags are remembered as term hashes, whose lowest two bits say how good the spelling
is to show. The spellings themselves are handed out as text: a line each, and a tab between lists.
"""

import numpy as np

from storywire.models.intake import Intake
from storywire.models.kernel import I32, I64, U8, U32, kernel, tight_kernel
from storywire.models.memory import TAGS, Memory, row_of
from storywire.models.similarity import shared_weight
from storywire.models.weighting import Terms

_PLAIN_WORD = 0  # the first kind of term
_REASONS = 5
_EXPLAINING_PEERS = 3
_RANKED = TAGS + 2  # a story's list has spares, since surnames are dropped from it
_CAPITALS, _MIXED, _LOWER_CASE = range(3)
_TAB, _LINE_FEED = ord("\t"), ord("\n")


@kernel
def describe(memory: Memory, story_of: I32, intake: Intake, terms: Terms, spellings: U8) -> U8:
    """Four lists: the names and words that it shares with its closest peers in its story (with no
    peers, its strongest), and then its own tags, which are remembered too if it is an original."""
    row, vector = row_of(memory, intake.serial), intake.vector
    peers, found = np.empty(_EXPLAINING_PEERS, np.int64), 0
    for serial in intake.neighbours.serials:
        if found < len(peers) and story_of[row_of(memory, serial)] == story_of[row]:
            peers[found], found = serial, found + 1
    reasons = vector.rows
    if found:
        shares = shared_weight(memory, vector, peers[:found])
        shared = np.flatnonzero(shares)
        reasons = reasons[shared[np.argsort(-shares[shared], kind="mergesort")]]
    lists = np.full((4, TAGS), -1)
    _choose(terms, reasons, lists[0, :_REASONS], lists[1, :_REASONS])
    _choose(terms, vector.rows, lists[2], lists[3])

    breaks, lines = np.full(len(terms.ids) + 2, len(spellings)), 1
    breaks[0] = -1
    for place, byte in enumerate(spellings):
        breaks[min(lines, len(breaks) - 1)] = place
        lines += byte == _LINE_FEED
    breaks[min(lines, len(breaks) - 1)] = len(spellings)
    text, written = np.empty(2 * len(spellings) + 8, np.uint8), 0
    for number in range(4):
        for rank, term in enumerate(lists[number]):
            tag = 0
            if term >= 0:
                spelling = spellings[breaks[term] + 1 : breaks[term + 1]]
                text[written] = _LINE_FEED
                written += rank > 0
                for byte in spelling:
                    text[written], written = byte, written + 1
                tag = max(int(np.int64(terms.ids[term])) >> 2, 1) << 2 | _case_of(spelling)
            if number >= 2 and not intake.is_reprint:
                memory.tags[row, (number - 2) * TAGS + rank] = tag
        text[written], written = _TAB, written + 1
    return text[: written - 1]


@tight_kernel
def _choose(terms: Terms, rows: I64, names: I64, words: I64) -> None:
    """Whole names weigh little themselves, so each is ranked by its strongest word."""
    named = worded = 0
    for row in rows:
        name = terms.names[row]
        if terms.kinds[row] == _PLAIN_WORD and worded < len(words):
            words[worded], worded = row, worded + 1
        elif name and named < len(names):
            names[named], is_new = name, True
            for earlier in range(named):
                is_new &= names[earlier] != name
            named += is_new
    for unused in range(named, len(names)):
        names[unused] = -1


@tight_kernel
def _case_of(spelling: U8) -> int:
    has_capitals = has_others = False
    for byte in spelling:
        has_capitals |= ord("A") <= byte <= ord("Z")
        has_others |= byte >= ord("a")
    return (_MIXED if has_others else _CAPITALS) if has_capitals else _LOWER_CASE


@kernel
def profile(tags: U32, mixtures: U8, serials: I64, least_share: float) -> I64:
    """These articles' commonest names, their commonest words, and their main topics.

    Each is a count and then as many pairs: of a place in `serials` and a rank among that article's
    names or words, or of a topic and its thousandths.
    """
    rows = serials & (len(tags) - 1)
    result, end = np.empty(3 + 4 * _RANKED + 2 * mixtures.shape[1], np.int64), 0
    for first in (0, TAGS):
        result[end] = _commonest(tags, rows, first, result[end + 1 :])
        end += 1 + 2 * result[end]
    squares = np.zeros(mixtures.shape[1], np.int64)
    for row in rows:
        for topic in range(len(squares)):
            squares[topic] += int(mixtures[row, topic]) ** 2
    count, total = 0, squares.sum()
    while total and squares.max() >= least_share * total:
        topic = int(squares.argmax())
        result[end + 1 + 2 * count] = topic
        result[end + 2 + 2 * count] = round(1000 * squares[topic] / total)
        squares[topic], count = -1, count + 1
    result[end] = count
    return result[: end + 1 + 2 * count]


@kernel
def _commonest(tags: U32, rows: I64, first: int, pairs: I64) -> int:
    keys, scores, cases, sources = np.zeros((4, len(rows) * TAGS + 1), np.int64)
    distinct = 0
    for place, row in enumerate(rows):
        for rank in range(TAGS):
            tag = np.int64(tags[row, first + rank])
            if tag:
                keys[distinct], entry = tag >> 2, 0
                while keys[entry] != tag >> 2:
                    entry += 1
                if entry == distinct or tag & 3 > cases[entry]:
                    cases[entry], sources[entry] = tag & 3, place * TAGS + rank
                scores[entry] += 4 * TAGS - rank
                distinct += entry == distinct
    for pair in range(min(distinct, _RANKED)):
        entry = int(scores[:distinct].argmax())
        pairs[2 * pair], pairs[2 * pair + 1] = divmod(sources[entry], TAGS)
        scores[entry] = 0
    return min(distinct, _RANKED)
