"""Publishing an archive no faster than the agents read it, so that live news finds no queue."""

import time
from collections.abc import Callable

import msgspec
from confluent_kafka import TopicPartition

from storywire.records.article import Article
from storywire.records.public import Event
from storywire.records.timeliness import is_long_ago, is_recent
from storywire.settings import Settings
from storywire.streams.catalogue import full_name, progress_topic
from storywire.streams.checkpoints import Progress
from storywire.streams.clients import new_consumer
from storywire.streams.tail import Tail

_STEP = 250  # articles
_PATIENCE_SECONDS = 20  # with agents that read nothing: they have stopped


class Backfill:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._old = 0
        self._progress: Tail | None = None
        self._read_to: dict[int, int] = {}
        self._consumer = new_consumer(settings, {})

    def note(self, article: Article, flush: Callable[[], None]) -> bool:
        """True if the article is old. It may wait, if there is live news."""
        published = article.published_at
        if published is None or not is_long_ago(published.timestamp(), time.time()):
            return False
        self._old += 1
        if self._old == _STEP and self._has_live_desk():
            self._progress = Tail(self._settings, progress_topic("entities"))
        if self._progress and self._old % _STEP == 0:
            flush()
            if not self._wait_for_agents(self._progress):
                self._progress.close()
                self._progress = None
        return True

    def close(self) -> None:
        self._consumer.close()
        if self._progress:
            self._progress.close()

    def _has_live_desk(self) -> bool:
        events = Tail(self._settings, "events")
        latest = [msgspec.json.decode(value, type=Event) for value in events.news().values()]
        events.close()
        return any(is_recent(event.time.timestamp(), time.time()) for event in latest)

    def _wait_for_agents(self, progress: Tail) -> bool:
        topic, moved = full_name(self._settings, "articles"), time.monotonic()
        while time.monotonic() - moved < _PATIENCE_SECONDS:
            for number, value in progress.news().items():
                latest = msgspec.json.decode(value, type=Progress)
                offset = latest.next_offset
                if latest.source.topic == topic and offset != self._read_to.get(number):
                    self._read_to[number], moved = offset, time.monotonic()
            queued = sum(
                self._consumer.get_watermark_offsets(TopicPartition(topic, number))[1] - offset
                for number, offset in self._read_to.items()
            )
            if queued <= 2 * _STEP:
                return True
            time.sleep(0.02)
        return False
