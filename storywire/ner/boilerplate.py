"""Sentences that a source repeats under unrelated articles: bylines, appeals, legal notes."""

import re
from dataclasses import dataclass, field
from zlib import crc32

_SENTENCE = re.compile(r"[^\n.!?]{4,}")
_REPEATS = 2
_MOST_UPDATES = 6
_LEAST_NEWS = 60  # characters
_GENERATION = 100_000  # sentences


@dataclass
class Boilerplate:
    """Counts sentences by source, in two generations so that one-offs are forgotten."""

    recent: dict[int, int] = field(default_factory=dict)
    older: dict[int, int] = field(default_factory=dict)

    def strip(self, outlet: str, text: str) -> str:
        """The text without the source's boilerplate, which this article also teaches."""
        if not outlet:
            return text
        salt = crc32(outlet.encode())
        sentences = _SENTENCE.findall(text)
        keys = [crc32(sentence.strip().encode(), salt) for sentence in sentences]
        counts = [self.recent.get(key) or self.older.get(key, 0) for key in keys]
        fresh = sum(len(line) for line, count in zip(sentences, counts, strict=True) if not count)
        if fresh >= _LEAST_NEWS:  # a copy shows nothing about what is boilerplate
            self.recent.update((key, count + 1) for key, count in zip(keys, counts, strict=True))
            if len(self.recent) > _GENERATION:
                self.recent, self.older = {}, self.recent
        # A text that is mostly known may be an update, whose old sentences are still its news.
        repeats = _REPEATS if 2 * fresh > len(text) else _MOST_UPDATES
        if max(counts, default=0) < repeats:
            return text
        remaining = iter(counts)
        rest = _SENTENCE.sub(lambda match: "" if next(remaining) >= repeats else match[0], text)
        return rest if len(rest) >= _LEAST_NEWS else text
