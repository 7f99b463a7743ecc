"""What is kept about a story and its articles, for telling subscribers."""

import math

import msgspec

from storywire.records.public import Status, Why

_KEPT_EPOCHS = 60
_KEPT_RELATED = 8
_MOST_SOURCES = 10_000


class Member(msgspec.Struct, array_like=True, gc=False):
    """An article."""

    serial: int  # of its text
    headline: str
    outlet: str
    time: float
    confidence: float
    reasons: str | None  # lines of names, a tab, and lines of words: lists would take far more room
    reprint_of: str | None

    @property
    def why(self) -> Why | None:
        if self.reasons is None:
            return None
        names, _, words = self.reasons.partition("\t")
        return Why(names.splitlines(), words.splitlines())

    @why.setter
    def why(self, why: Why | None) -> None:
        self.reasons = "\t".join(map("\n".join, (why.entities, why.words))) if why else None


class Text(msgspec.Struct, array_like=True, gc=False):
    """An original and its reprints, which the model sees as one article."""

    story_id: str
    arrived: float  # on the stream's clock
    names: str  # a line each
    words: str
    article_ids: dict[str, None]


class StoryState(msgspec.Struct, array_like=True, gc=False):
    """Counts cover the story's whole life; `serials` only what is within the horizon."""

    id: str
    slot: int
    first_time: float = math.inf
    last_time: float = -math.inf
    status: Status = "active"
    serials: dict[int, None] = {}
    articles: int = 0
    originals: int = 0
    sources: dict[str, int] = {}
    coverage: dict[int, dict[str, int]] = {}  # articles by epoch and source
    strength: dict[int, int] = {}  # the same by epoch, with each source capped
    weight: int = 0  # the sum of all strengths
    related: dict[str, int] = {}
    headline_id: str = ""
    headline: str = ""
    originals_at_headline: int = 0
    articles_announced: int = 0
    surged_in: int | None = None

    def count(self, outlet: str, epoch: int, change: int, cap: int) -> None:
        """Count articles of one source and epoch in or out."""
        self.articles += change
        self._count_source(outlet, change)
        if change > 0 or outlet in self.coverage.get(epoch, ()):
            self._cover(outlet, epoch, change, cap)

    def absorb(self, other: "StoryState", cap: int) -> None:
        self.serials |= other.serials
        self.articles += other.articles
        self.originals += other.originals
        self.weight += other.weight - sum(other.strength.values())
        self.first_time = min(self.first_time, other.first_time)
        self.last_time = max(self.last_time, other.last_time)
        for outlet, articles in other.sources.items():
            self._count_source(outlet, articles)
        for epoch, outlets in other.coverage.items():
            for outlet, articles in outlets.items():
                self._cover(outlet, epoch, articles, cap)
        for story_id, links in other.related.items():
            self.relate(story_id, links)

    def rebin(self, ratio: float, cap: int) -> None:
        """Count in epochs of another length. `ratio` is the old length over the new."""
        coverage, self.coverage = self.coverage, {}
        self.weight -= sum(self.strength.values())
        self.strength, self.surged_in = {}, None
        for epoch, outlets in coverage.items():
            for outlet, articles in outlets.items():
                self._cover(outlet, math.floor(epoch * ratio), articles, cap)

    def relate(self, story_id: str, links: int = 1) -> None:
        if story_id not in self.related and len(self.related) == _KEPT_RELATED:
            del self.related[min(self.related, key=self.related.__getitem__)]
        self.related[story_id] = self.related.get(story_id, 0) + links

    def _count_source(self, outlet: str, change: int) -> None:
        if outlet and (outlet in self.sources or len(self.sources) < _MOST_SOURCES):
            _tally(self.sources, outlet, change)

    def _cover(self, outlet: str, epoch: int, change: int, cap: int) -> None:
        outlets = self.coverage.setdefault(epoch, {})
        before = outlets.get(outlet, 0)
        _tally(outlets, outlet, change)
        # Articles of unknown sources cannot be told apart, so they are not capped.
        gain = min(before + change, cap) - min(before, cap) if outlet else change
        self.weight += gain
        self.strength[epoch] = self.strength.get(epoch, 0) + gain
        if not outlets or len(self.coverage) > _KEPT_EPOCHS:
            dropped = min(self.coverage) if outlets else epoch
            del self.coverage[dropped], self.strength[dropped]


def _tally(counts: dict[str, int], key: str, change: int) -> None:
    counts[key] = counts.get(key, 0) + change
    if counts[key] <= 0:
        del counts[key]
