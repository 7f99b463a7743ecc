"""The mentions of one article, gathered into entities."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from storywire.records.public import Entity

# Any other label is a name, so that a custom pipeline's labels count.
NOT_NAMES = frozenset({"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"})
PLACES = frozenset({"GPE", "LOC", "NORP"})
_PEOPLE = frozenset({"PERSON", "PER"})
_LONGEST_NAME = 100

_LEADING = re.compile(r"^\W*(?:(?:the|Mr|Mrs|Ms|Dr)\.?\s+|The\s+(?=\S+\s))?")
_TRAILING = re.compile(r"(?:\s?['’][sS]\b|[\s'’\"“”,;:!?(\[|–—-]|(?<=\w{4})\.)+$")
_COMPANY_FORM = re.compile(r",? (?:inc|corp|co|ltd|llc|plc|ag|sa|nv|gmbh)$")


class Mention(NamedTuple):
    start: int  # in characters
    text: str
    label: str


@dataclass
class Name:
    key: str
    text: str
    start: int
    labels: Counter[str] = field(default_factory=Counter)

    @property
    def label(self) -> str:
        return max(self.labels, key=self.labels.__getitem__)

    def to_entity(self) -> Entity:
        return Entity(self.text, self.label, self.labels.total())


@lru_cache(maxsize=1 << 15)
def _normalise(text: str) -> tuple[str, str]:
    """The name to show, and a key that its spellings share."""
    shown = _TRAILING.sub("", _LEADING.sub("", " ".join(text.split()), count=1))
    return shown, _COMPANY_FORM.sub("", shown.casefold().replace(".", "").replace("’", "'"))


def gather(mentions: Iterable[Mention]) -> list[Name]:
    """Names in order of first mention. "Obama" and "Obama's" count towards "Barack Obama"."""
    names: dict[str, Name] = {}
    for start, text, label in mentions:
        if label in NOT_NAMES or len(text) > _LONGEST_NAME:
            continue
        shown, key = _normalise(text)
        if len(key) > 1 or not key.isascii():
            name = names.get(key) or names.setdefault(key, Name(key, shown, start))
            name.labels[label] += 1
            if name.text.isupper() and not shown.isupper():
                name.text = shown

    # The full names that each short form could stand for.
    expansions: dict[str, list[Name]] = {}
    for name in names.values():
        words = name.key.split()
        if len(words) > 1 and not _PEOPLE.isdisjoint(name.labels):
            expansions.setdefault(words[-1], []).append(name)
        elif len(words) > 1 and name.label == "ORG":
            expansions.setdefault(words[0], []).append(name)
    for key, fuller in expansions.items():
        short = names.get(key)
        full = min(fuller, key=lambda name: len(name.key))
        # "Mayor Ines Calloway" is "Ines Calloway", but two Obamas leave "Obama" undecided.
        longer = [name for name in fuller if name.key.endswith(f" {full.key}")]
        if short and len(longer) == len(fuller) - 1 and _may_shorten(full, short):
            longer.append(short)
        for other in longer:
            full.labels[full.label] += other.labels.total()
            full.start = min(full.start, other.start)
            del names[other.key]
    return sorted(names.values(), key=lambda name: name.start)


def _may_shorten(full: Name, short: Name) -> bool:
    """A surname gets any label from a small recogniser, but "Texas" is not "Texas Instruments"."""
    return not _PEOPLE.isdisjoint(full.labels) or short.label not in PLACES
