"""Finding entities while giving spaCy little to read.

Names are runs of capitalised words. Runs that the lexicon knows are looked up. spaCy reads the
others, each with a few words of context, and the lexicon learns from that.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spacy.language import Language

from storywire.ner.lexicon import Lexicon, Verdict
from storywire.ner.names import Mention
from storywire.ner.recogniser import recognise

_CAPITAL = "[" + "".join(c for c in map(chr, range(0x2000)) if c.isupper()) + "]"
_WORD = rf"{_CAPITAL}(?:\.(?:{_CAPITAL}\.)+|\w*+(?:[&.'’-]{_CAPITAL}\w*+)*+)"
_LINK = r" (?:(?:&|of(?: the)?|de|del|der|van|von|bin|al) )?(?:al-)?"
_INITIAL = rf"(?:(?<= {_CAPITAL})\.)?"
_RUN = re.compile(rf"{_WORD}(?:{_INITIAL}{_LINK}{_WORD}){{0,9}}")
_ORDINARY_ENDINGS = ("ing", "ly", "ed", "ers", "ions", "ists", "ments", "ities")
_CALENDAR = frozenset(
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April "
    "May June July August September October November December".split()
)
_CASELESS = frozenset(
    "am ar bn fa gu he hi ja ka km kn ko lo ml mr my ne or pa ps si ta te th ug ur yi zh".split()
)
_LONGEST_RUN = 100
_CONTEXT_WORDS = 1  # on each side; a second costs a quarter more time for one point of agreement
_CONTEXT_CHARACTERS = 60


class _Plan(NamedTuple):
    text: str
    runs: dict[str, list[int]]  # where each starts
    verdicts: dict[str, Verdict]
    unread: dict[str, int]  # where each starts in the excerpt
    excerpt: str
    short_forms: list[str]


def can_skim(nlp: Language, language: str) -> bool:
    """Not where names need not be capitalised: in some scripts, or with a user's own rules."""
    standard = nlp.meta.get("author") == "Explosion" and set(nlp.pipe_names) <= {"ner", "tok2vec"}
    return standard and language not in _CASELESS


def skim(
    nlp: Language, lexicon: Lexicon, stop_words: frozenset[str], texts: Sequence[str]
) -> list[list[Mention]]:
    plans = [_plan(text, lexicon, stop_words) for text in texts]
    found = iter(recognise(nlp, [plan.excerpt for plan in plans if plan.unread]))
    for plan in plans:
        lexicon.seen += plan.verdicts
        mentions = next(found) if plan.unread else []
        for run, start in plan.unread.items():
            verdict = plan.verdicts[run] = tuple(
                (at - start, text, label)
                for at, text, label in mentions
                if at < start + len(run) and at + len(text) > start
            )
            lexicon.lessons.append((run, verdict))
    return [_mentions(plan) for plan in plans]


def _plan(text: str, lexicon: Lexicon, stop_words: frozenset[str]) -> _Plan:
    runs: dict[str, list[int]] = {}
    for match in _RUN.finditer(text):
        run, start = match[0], match.start()
        if start and text[start - 1].isalpha() and not text[max(start - 2, 0)].isalpha():
            run, start = text[start - 1] + run, start - 1  # iPhone, eBay
        first = run.partition(" ")[0]
        if first.lower() in stop_words and not first[1:].isupper():
            run, start = run[len(first) + 1 :], start + len(first) + 1
        if 1 < len(run) <= _LONGEST_RUN and run not in _CALENDAR:
            runs.setdefault(run, []).append(start)

    verdicts: dict[str, Verdict] = {}
    wanted, short_forms = [], []
    last_words = {run.rpartition(" ")[2] for run in runs if " " in run}
    for run, starts in runs.items():
        start = starts[len(starts) // 2]  # a sentence tells spaCy more than the headline does
        if entry := lexicon.get(run):
            for verdict, _ in entry.verdicts:
                if all(text.startswith(name, start + offset) for offset, name, _ in verdict):
                    verdicts[run] = verdict
                    break
            if run not in verdicts or entry.wants_reading:
                wanted.append((start, run))
        elif run in last_words:
            short_forms.append(run)
        elif not _is_ordinary(text, run, starts):
            wanted.append((start, run))
    return _Plan(text, runs, verdicts, *_excerpt(text, wanted), short_forms)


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
        if first > copied_to:
            excerpt, copied_to = excerpt + " ... " if excerpt else "", first
        places[run] = len(excerpt) + start - copied_to
        excerpt += text[copied_to:last]
        copied_to = max(copied_to, last)
    return places, excerpt


def _mentions(plan: _Plan) -> list[Mention]:
    mentions = []
    for run, verdict in plan.verdicts.items():
        for offset, name, label in verdict:
            for start in plan.runs[run]:
                # An entity can reach past its run, into words that are not always there.
                if plan.text.startswith(name, start + offset):
                    mentions.append(Mention(start + offset, name, label))
    if plan.short_forms:
        labels = {name.rpartition(" ")[2]: label for _, name, label in mentions}
        for run in filter(labels.__contains__, plan.short_forms):
            mentions += [Mention(start, run, labels[run]) for start in plan.runs[run]]
    kept, end = [], 0
    for mention in sorted(mentions, key=lambda mention: (mention.start, -len(mention.text))):
        if mention.start >= end:
            kept.append(mention)
            end = mention.start + len(mention.text)
    return kept
