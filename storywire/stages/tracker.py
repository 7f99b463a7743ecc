"""The three stages chained in one process, with no broker."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from storywire.errors import ArticleError, StorywireError
from storywire.records.article import (
    DEFAULT_DESK,
    ArticleLike,
    desk_key,
    encode_article,
    parse_article,
)
from storywire.records.internal import Input, Output, Pause, TopicName
from storywire.records.public import Event, Rejection, Story
from storywire.settings import Settings, settings_from
from storywire.stages import snapshot
from storywire.stages.base import batched
from storywire.stages.desks import StorylineState
from storywire.stages.entities import EntityStage, EntityState
from storywire.stages.storylines import StorylineStage
from storywire.stages.summaries import summarise
from storywire.stages.topics import TopicStage, TopicState
from storywire.storage import write_atomically


class _TrackerState(msgspec.Struct):
    entities: EntityState
    topics: TopicState
    storylines: StorylineState


class Tracker:
    """Turns articles into the events that the agents would publish for them.

    Keyword arguments are settings: `Tracker(granularity="event")`.
    """

    def __init__(self, settings: Settings | None = None, **overrides: Any) -> None:
        model = settings_from(settings, overrides).model
        self._adopt(_TrackerState(EntityState(model), TopicState(model), StorylineState(model)))

    def add(self, article: ArticleLike) -> list[Event]:
        """Track an article, or an edit of one. Raises `ArticleError` if it is not usable."""
        return self.add_many([article])

    def add_many(self, articles: Iterable[ArticleLike]) -> list[Event]:
        """Like `add`, but faster. If any article is not usable, none is tracked."""
        records, field_map = (
            list(map(encode_article, articles)),
            self._entities.state.settings.field_map,
        )
        for record in records:
            parse_article(record, field_map)
        inputs = [Input(None, record, time.time()) for record in records]
        return _events(output for batch in batched(inputs) for output in self.process(batch))

    def withdraw(self, article_id: str, desk: str = DEFAULT_DESK) -> list[Event]:
        return _events(self.process([Input(desk_key(desk, article_id), None, time.time())]))

    def flush(self) -> list[Event]:
        """The story updates that are being held back to be coalesced."""
        desks = self._storylines.state.desks
        pause = Pause({name: desk.now for name, desk in desks.items()})
        outputs = self._storylines.process([pause])
        while self._storylines.has_backlog:
            outputs += self._storylines.process([pause])
        return _events(outputs)

    def stories(self, desk: str = DEFAULT_DESK) -> list[Story]:
        """The desk's open stories, weightiest first."""
        parts = self._storylines.state.parts_of(desk)
        found = [summarise(part, story) for part in parts for story in part.stories.values()]
        return sorted(found, key=lambda story: (-story.weight, -story.articles))

    def story_of(self, article_id: str, desk: str = DEFAULT_DESK) -> str | None:
        """The id of the article's story now; None if it is unknown or past the horizon."""
        part = self._storylines.state.part_with(desk, article_id)
        return part.texts[part.articles[article_id].serial].story_id if part else None

    def process(self, inputs: Sequence[Input]) -> list[Output]:
        """Every record that the agents would write for these, internal ones included."""
        return self.follow(self._entities.process(inputs))

    def follow(self, read: list[Output]) -> list[Output]:
        """Like `process`, from the outputs of an entity stage that runs elsewhere."""
        mixed = self._topics.process(_passed_on(read, "internal.entities"))
        return read + mixed + self._storylines.process(_passed_on(mixed, "internal.mixtures"))

    def save(self, path: str | Path) -> None:
        state = _TrackerState(self._entities.state, self._topics.state, self._storylines.state)
        write_atomically(Path(path), snapshot.dump(state))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Go on exactly where `save` left off, with the same settings."""
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise StorywireError(f"Cannot read {path}: {error.strerror}.") from None
        tracker = cls.__new__(cls)
        tracker._adopt(snapshot.load(data, _TrackerState))
        return tracker

    def _adopt(self, state: _TrackerState) -> None:
        self._entities = EntityStage(state.entities)
        self._topics = TopicStage(state.topics)
        self._storylines = StorylineStage(state.storylines)


def _passed_on(outputs: list[Output], topic: TopicName) -> list[Any]:
    return [output.value for output in outputs if output.topic == topic]


def _events(outputs: Iterable[Output]) -> list[Event]:
    events = []
    for output in outputs:
        if isinstance(output.value, Rejection):
            raise ArticleError(output.value.reason)
        if isinstance(output.value, Event):
            events.append(output.value)
    return events
