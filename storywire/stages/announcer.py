"""Writes a desk's events, and the assignment and story records that they imply."""

from typing import Any
from zlib import crc32

from storywire.records.article import desk_key
from storywire.records.dates import from_seconds
from storywire.records.internal import Output
from storywire.records.public import Assignment, Event, EventType, Redirect, Story
from storywire.stages.desk_state import DeskState
from storywire.stages.story import StoryState
from storywire.stages.summaries import review_headline, summarise


class Announcer:
    def __init__(self, desk: DeskState) -> None:
        self.desk = desk
        self.outputs: list[Output] = []

    def event(
        self, kind: EventType, story_id: str, article_id: str | None = None, **fields: Any
    ) -> None:
        desk = self.desk
        desk.sequence += 1
        desk.digest = crc32(f"{kind} {story_id} {article_id}".encode(), desk.digest)
        event = Event(
            kind, desk.name, desk.sequence, from_seconds(desk.now), story_id, article_id, **fields
        )
        self.outputs.append(Output("events", desk.name.encode(), event))

    def article(self, kind: EventType, article_id: str, from_story_id: str | None = None) -> None:
        assignment = self.assignment(article_id)
        self.event(
            kind,
            assignment.story_id,
            article_id,
            title=self.desk.articles[article_id].headline,
            confidence=assignment.confidence,
            why=assignment.why,
            reprint_of=assignment.reprint_of,
            from_story_id=from_story_id,
        )

    def assignment(self, article_id: str) -> Assignment:
        desk = self.desk
        desk.rewrites.pop(article_id, None)
        member = desk.articles[article_id]
        story_id = desk.texts[member.serial].story_id
        assignment = Assignment(
            desk.name, article_id, story_id, member.confidence, member.why, member.reprint_of
        )
        self.outputs.append(Output("assignments", desk_key(desk.name, article_id), assignment))
        return assignment

    def story(self, kind: EventType, story: StoryState) -> None:
        review_headline(self.desk, story)
        summary = summarise(self.desk, story)
        story.articles_announced = story.articles
        self.desk.changed.pop(story.id, None)
        self.event(kind, story.id, story=summary)
        self.story_record(story.id, summary)

    def story_record(self, story_id: str, record: Story | Redirect | None) -> None:
        self.outputs.append(Output("stories", desk_key(self.desk.name, story_id), record))
