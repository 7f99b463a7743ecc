"""Sentences that a source repeats under unrelated articles: bylines, appeals, legal notes."""

import re
from zlib import crc32

import msgspec

from storywire.ner.recency import drop_oldest

_SENTENCE = re.compile(r"[^\n.!?]{4,}")
_REPEATS = 2
_MOST_UPDATES = 6
_LEAST_NEWS = 60  # characters
_MOST_SENTENCES = 150_000
_COUNTS = 8


class Boilerplate(msgspec.Struct):
    # By a hash of source and sentence: the block that last had it, times _COUNTS, plus its count.
    sentences: dict[int, int] = {}

    def strip(self, outlet: str, text: str, block: int) -> str:
        """The text without the source's boilerplate, which this article also teaches."""
        if not outlet:
            return text
        known, salt = self.sentences, crc32(outlet.encode())
        sentences = _SENTENCE.findall(text)
        keys = [crc32(sentence.strip().encode(), salt) for sentence in sentences]
        counts = [known.get(key, 0) % _COUNTS for key in keys]
        fresh = sum(len(line) for line, count in zip(sentences, counts, strict=True) if not count)
        if fresh >= _LEAST_NEWS:  # a copy shows nothing about what is boilerplate
            for key, count in zip(keys, counts, strict=True):
                if count:
                    del known[key]
                known[key] = block * _COUNTS + count + (count < _MOST_UPDATES)
        # A text that is mostly known may be an update, whose old sentences are still its news.
        repeats = _REPEATS if 2 * fresh > len(text) else _MOST_UPDATES
        if max(counts, default=0) < repeats:
            return text
        remaining = iter(counts)
        rest = _SENTENCE.sub(lambda match: "" if next(remaining) >= repeats else match[0], text)
        return rest if len(rest) >= _LEAST_NEWS else text

    def forget(self, oldest_block: int) -> None:
        drop_oldest(self.sentences, _MOST_SENTENCES, lambda mark: mark < oldest_block * _COUNTS)
