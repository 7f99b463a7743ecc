"""Finding entities while giving spaCy little to read.

Names are runs of capitalised words. Runs that the lexicon knows are looked up. spaCy reads each of
the others once a block, with a few words of context, and the lexicon learns from that.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from storywire.ner.lexicon import Lexicon, Verdict
from storywire.ner.names import Mention, bare
from storywire.ner.pipelines import Pipeline

_CAPITAL = "[" + "".join(c for c in map(chr, range(0x2000)) if c.isupper()) + "]"
_WORD = rf"{_CAPITAL}(?:\.(?:{_CAPITAL}\.)+|\w*+(?:[&.'’-]{_CAPITAL}\w*+)*+)"
_LINK = r"(?:['’]s)? (?:(?:&|and|of(?: the)?|de|del|der|van|von|bin|al) )?(?:al-)?"
_INITIAL = rf"(?:(?<= {_CAPITAL})\.)?"
_RUN = re.compile(rf"({_WORD})(?:{_INITIAL}{_LINK}{_WORD}){{0,9}}")
_FULL_STOP = re.compile(r'[.!?](?<=[a-z]{3}.)"?\s')  # not that of "Mr." or "U.S."
_ORDINARY_ENDINGS = ("ing", "ly", "ed", "ers", "ions", "ists", "ments", "ities")
_CALENDAR = frozenset(
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April "
    "May June July August September October November December".split()
)
_CASELESS = frozenset(
    "am ar bn fa gu he hi ja ka km kn ko lo ml mr my ne or pa ps si ta te th ug ur yi zh".split()
)
_LONGEST_RUN = 100
_CONTEXT_WORDS = 2  # on each side; one saves a tenth of the time, and loses two points
_CONTEXT_CHARACTERS = 60


class _Plan(NamedTuple):
    text: str
    runs: dict[str, list[int]]  # where each starts
    verdicts: dict[str, Verdict]
    unsettled: list[str]  # to be read in this block, here or in an earlier article
    short_forms: list[str]
    unread: dict[str, int]  # where each starts in the excerpt
    excerpt: str


def can_skim(pipeline: Pipeline, language: str) -> bool:
    """Not where names need not be capitalised: in some scripts, or with a user's own rules."""
    nlp = pipeline.nlp
    standard = nlp.meta.get("author") == "Explosion" and set(nlp.pipe_names) <= {"ner", "tok2vec"}
    return standard and language not in _CASELESS


def skim(
    read: Callable[[Sequence[str]], list[list[Mention]]],
    lexicon: Lexicon,
    stop_words: frozenset[str],
    texts: Sequence[str],
) -> list[list[Mention]]:
    plans = [_plan(text, lexicon, stop_words) for text in texts]
    reading = [plan for plan in plans if plan.unread]
    for plan, mentions in zip(reading, read([plan.excerpt for plan in reading]), strict=True):
        names = list(map(bare, mentions))
        for run, start in plan.unread.items():
            end = start + len(run)
            lexicon.lessons[run] = tuple(
                [
                    (at - start, text, label)
                    for at, text, label in names
                    if at < end and at + len(text) > start
                ]
            )
    for plan in plans:
        for run in plan.unsettled:
            plan.verdicts[run] = lexicon.lessons[run]
        lexicon.seen += plan.verdicts
    return [_mentions(plan) for plan in plans]


def _runs(text: str, stop_words: frozenset[str]) -> dict[str, list[int]]:
    runs: dict[str, list[int]] = {}
    for match in _RUN.finditer(text):
        run, first, start = match[0], match[1], match.start()
        if start and text[start - 1].isalpha() and not text[max(start - 2, 0)].isalpha():
            run, start = text[start - 1] + run, start - 1  # iPhone, eBay
        elif first.lower() in stop_words and not first[1:].isupper():
            run, start = run[len(first) + 1 :], start + len(first) + 1
        if run in runs:
            runs[run].append(start)
        elif 1 < len(run) <= _LONGEST_RUN and run not in _CALENDAR:
            runs[run] = [start]
    return runs


def _plan(text: str, lexicon: Lexicon, stop_words: frozenset[str]) -> _Plan:
    runs, entries = _runs(text, stop_words), lexicon.entries
    verdicts: dict[str, Verdict] = {}
    unsettled, short_forms, wanted = [], [], []
    last_words = {run.rpartition(" ")[2] for run in runs if " " in run}
    for run, starts in runs.items():
        start = starts[len(starts) // 2]  # a sentence tells spaCy more than the headline does
        if entry := entries.get(run):
            for verdict, _ in entry.verdicts:
                for offset, name, _ in verdict:
                    if not text.startswith(name, start + offset):
                        break
                else:
                    verdicts[run] = verdict
                    break
            if run in verdicts and (entry.articles < entry.read_again_at or run in lexicon.lessons):
                continue
        elif run in last_words:
            short_forms.append(run)
            continue
        elif _is_ordinary(text, run, starts):
            continue
        unsettled.append(run)
        if run not in lexicon.lessons:
            lexicon.lessons[run] = ()
            wanted.append((start, run))
    return _Plan(text, runs, verdicts, unsettled, short_forms, *_excerpt(text, wanted))


def _is_ordinary(text: str, run: str, starts: list[int]) -> bool:
    """A word that is only capitalised because it opens a sentence."""
    if " " in run or not run[1:].islower():
        return False
    opens = all(text[max(start - 4, 0) : start].rstrip(' "“')[-1:] in ".!?\n" for start in starts)
    return opens and (run.endswith(_ORDINARY_ENDINGS) or f" {run.lower()} " in text)


def _excerpt(text: str, wanted: list[tuple[int, str]]) -> tuple[dict[str, int], str]:
    """The passages around these runs, joined, and where each run lands."""
    places, excerpt, copied_to = {}, "", -1
    for start, run in sorted(wanted):
        end = start + len(run)
        before = text[max(start - _CONTEXT_CHARACTERS, 0) : start].rsplit(" ", _CONTEXT_WORDS + 1)
        after = text[end : end + _CONTEXT_CHARACTERS].split(" ", _CONTEXT_WORDS + 1)
        first = start - len(" ".join(before[-_CONTEXT_WORDS - 1 :]))
        last = end + len(" ".join(after[: _CONTEXT_WORDS + 1]))
        # Another sentence's words tell spaCy little.
        if stop := _FULL_STOP.search(text, first, start):
            first = stop.start()
        if stop := _FULL_STOP.search(text, end, last):
            last = stop.start() + 1
        if first > copied_to:
            excerpt, copied_to = excerpt + " " if excerpt else "", first
        places[run] = len(excerpt) + start - copied_to
        excerpt += text[copied_to:last]
        copied_to = max(copied_to, last)
    return places, excerpt


def _mentions(plan: _Plan) -> list[Mention]:
    text, runs = plan.text, plan.runs
    mentions = [
        (start + offset, name, label)
        for run, verdict in plan.verdicts.items()
        for offset, name, label in verdict
        for start in runs[run]
        # An entity can reach past its run, into words that are not always there.
        if name == run or text.startswith(name, start + offset)
    ]
    if plan.short_forms:
        labels = {name.rpartition(" ")[2]: label for _, name, label in mentions}
        for run in filter(labels.__contains__, plan.short_forms):
            mentions += [(start, run, labels[run]) for start in runs[run]]
    kept: list[Mention] = []
    end = 0
    for mention in sorted(mentions):
        if kept and mention[0] == kept[-1][0]:
            kept.pop()  # the longer one sorts later
        elif mention[0] < end:
            continue
        kept.append(mention)
        end = mention[0] + len(mention[1])
    return kept
