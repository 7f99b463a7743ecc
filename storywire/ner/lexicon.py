"""What spaCy has made of each run of capitalised words, so that it need not read them again."""

import msgspec

_GENERATION = 60_000  # runs
_SETTLED_GROWTH = 16
_DISPUTED_GROWTH = 2

# An entity: where it starts relative to the run, its text and its label.
Span = tuple[int, str, str]
Verdict = tuple[Span, ...]


class Entry(msgspec.Struct, array_like=True, gc=False):
    verdicts: list[tuple[Verdict, int]]  # with their votes, the leader first
    articles: int = 0
    read_at: int = 0  # `articles` when it was last read

    @property
    def wants_reading(self) -> bool:
        """A frequent run is read again now and then; a disputed one, more often."""
        verdicts = self.verdicts
        disputed = len(verdicts) > 1 and verdicts[0][1] - verdicts[1][1] < 2
        return self.articles >= self.read_at * (_DISPUTED_GROWTH if disputed else _SETTLED_GROWTH)

    def vote(self, verdict: Verdict) -> None:
        votes = dict(self.verdicts)
        votes[verdict] = votes.get(verdict, 0) + 1
        ranked = sorted(votes.items(), key=lambda pair: (-pair[1], not pair[0]))
        self.verdicts, self.read_at = ranked[:4], self.articles


class Lexicon(msgspec.Struct):
    """Two generations bound it: a run that neither has seen is forgotten.

    It changes only in `learn`, between blocks of articles, so batching cannot affect results.
    """

    recent: dict[str, Entry] = {}
    older: dict[str, Entry] = {}
    seen: list[str] = []
    lessons: list[tuple[str, Verdict]] = []

    def get(self, run: str) -> Entry | None:
        return self.recent.get(run) or self.older.get(run)

    def learn(self) -> None:
        recent = self.recent
        for run in self.seen:
            if entry := recent.get(run) or self.older.pop(run, None):
                entry.articles += 1
                recent[run] = entry
        for run, verdict in self.lessons:
            recent.setdefault(run, Entry([], 1)).vote(verdict)
        self.seen, self.lessons = [], []
        if len(recent) > _GENERATION:
            self.recent, self.older = {}, recent
