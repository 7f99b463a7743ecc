"""What spaCy has made of each run of capitalised words, so that it need not read them again."""

import msgspec

from storywire.ner.names import Mention
from storywire.ner.recency import drop_oldest

_MOST_RUNS = 100_000
_SETTLED_GROWTH = 16
_DISPUTED_GROWTH = 2
_KEPT_VERDICTS = 4

Verdict = tuple[Mention, ...]  # their starts are relative to the run's


class Entry(msgspec.Struct, array_like=True, gc=False):
    verdicts: tuple[tuple[Verdict, int], ...] = ()  # with their votes, the leader first
    articles: int = 0
    read_again_at: int = 0  # a number of articles
    block: int = 0  # in which it was last seen

    def vote(self, verdict: Verdict) -> None:
        """A frequent run is read again now and then; a disputed one, more often."""
        votes = dict(self.verdicts)
        votes[verdict] = votes.get(verdict, 0) + 1
        ranked = sorted(votes.items(), key=lambda pair: (-pair[1], not pair[0]))
        disputed = len(ranked) > 1 and ranked[0][1] - ranked[1][1] < 2
        self.verdicts = tuple(ranked[:_KEPT_VERDICTS])
        self.read_again_at = self.articles * (_DISPUTED_GROWTH if disputed else _SETTLED_GROWTH)


class Lexicon(msgspec.Struct):
    """Entries change only between blocks of articles, so that batching cannot affect results."""

    entries: dict[str, Entry] = {}
    # Of the current block.
    seen: list[str] = []
    lessons: dict[str, Verdict] = {}

    def learn(self, block: int, oldest_block: int) -> None:
        entries = self.entries
        for run in self.seen:
            entry = entries[run] = entries.pop(run) if run in entries else Entry()
            entry.articles += 1
            entry.block = block
        for run, verdict in self.lessons.items():
            entries[run].vote(verdict)
        self.seen, self.lessons = [], {}
        drop_oldest(entries, _MOST_RUNS, lambda entry: entry.block < oldest_block)
