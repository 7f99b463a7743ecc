"""What became of each article of a run, from the events alone."""

import json
from collections.abc import Iterable

from storywire.records.article import Article
from storywire.records.internal import Output, Reading
from storywire.records.public import Event, Story

LABEL_KEY = "story"
_KEPT_STORIES = 2000

Key = tuple[str, str]


def label_of(article: Article) -> str | None:
    label = article.metadata.get(LABEL_KEY)
    if label is None or isinstance(label, str):
        return (label or "").strip() or None
    return json.dumps(label)


class Outcome:
    def __init__(self) -> None:
        self.order: list[Key] = []  # desk and id, for each usable input
        self.labels: dict[Key, str] = {}
        self.first: dict[Key, str] = {}
        self.moved: set[Key] = set()
        self._latest: dict[Key, str] = {}
        self._redirects: dict[str, str] = {}
        self._stories: dict[str, Story] = {}

    def note(self, outputs: Iterable[Output]) -> None:
        for _, _, value in outputs:
            if isinstance(value, Event):
                self.apply(value)
            elif isinstance(value, Reading):
                self.order.append(key := (value.article.desk, value.article.id))
                if (label := label_of(value.article)) is not None:
                    self.labels[key] = label

    def apply(self, event: Event) -> None:
        if event.merged_into:
            self._redirects[event.story_id] = event.merged_into
            self._stories.pop(event.story_id, None)
        elif event.story:
            self._stories[event.story_id] = event.story
            if len(self._stories) > 2 * _KEPT_STORIES:
                self._stories = {story.story_id: story for story in self.top_stories(_KEPT_STORIES)}
        elif event.type == "story.closed":
            self._stories.pop(event.story_id, None)
        elif event.article_id and event.type != "article.withdrawn":
            key = event.desk, event.article_id
            self.first.setdefault(key, event.story_id)
            self._latest[key] = event.story_id
            if event.type == "article.moved":
                self.moved.add(key)

    def final(self, key: Key) -> str:
        story_id = self._latest[key]
        while story_id in self._redirects:
            story_id = self._redirects[story_id]
        return story_id

    @property
    def story_count(self) -> int:
        return len(set(map(self.final, self._latest)))

    def top_stories(self, most: int) -> list[Story]:
        ranked = sorted(self._stories.values(), key=lambda story: (-story.weight, -story.articles))
        return ranked[:most]
