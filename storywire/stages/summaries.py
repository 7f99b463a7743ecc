"""A story's record: its headline, top words and entities, topics and counts."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

import numpy as np

from storywire.records.dates import DAY, from_seconds
from storywire.records.public import Story
from storywire.stages.desk_state import DeskState
from storywire.stages.story import StoryState
from storywire.stages.topics import topic_id

_SAMPLE = 24
_SHOWN = 8
_LEAST_TOPIC_SHARE = 0.1
_HEADLINE_EVERY = 50  # originals; sooner while the story is still doubling
_HEADLINE_GAIN = 1.15


def summarise(desk: DeskState, story: StoryState) -> Story:
    sample = _sample(desk, story)
    names, words, topics = desk.model.profile(sample, _LEAST_TOPIC_SHARE)
    texts = [desk.texts[serial] for serial in sample]
    if len(texts) == 1:  # as most stories are; it needs no ranking
        entities, shown_words = texts[0].names.splitlines(), texts[0].words.splitlines()
    else:
        entities = [texts[place].names.split("\n")[rank] for place, rank in names]
        shown_words = [texts[place].words.split("\n")[rank] for place, rank in words[:_SHOWN]]
    surnames = {name.rpartition(" ")[2].lower() for name in entities if " " in name}
    related = sorted(story.related, key=story.related.__getitem__, reverse=True)
    epoch_seconds = desk.model.shape.epoch_days * DAY
    return Story(
        desk=desk.name,
        story_id=story.id,
        status=story.status,
        headline=story.headline,
        headline_article_id=story.headline_id,
        words=shown_words,
        entities=[name for name in entities if name.lower() not in surnames][:_SHOWN],
        topics={
            topic_id(desk.name, desk.first_topic + topic): share / 1000 for topic, share in topics
        },
        articles=story.articles,
        originals=story.originals,
        sources=len(story.sources),
        weight=story.weight,
        first_published_at=from_seconds(story.first_time),
        last_published_at=from_seconds(story.last_time),
        strength=[
            (_moment(epoch * epoch_seconds), strength)
            for epoch, strength in sorted(story.strength.items())
        ],
        related=[other for other in related if other in desk.stories and other != story.id][:5],
    )


@lru_cache(maxsize=1024)
def _moment(seconds: float) -> datetime:
    return from_seconds(round(seconds))


def _sample(desk: DeskState, story: StoryState) -> list[int]:
    """The story's latest texts. One that an edit is replacing has no articles, and is left out."""
    serials: Iterable[int] = story.serials
    if len(story.serials) > _SAMPLE:
        serials = desk.model.latest_members(story.slot, _SAMPLE).tolist()
    return [serial for serial in serials if desk.texts[serial].article_ids]


def review_headline(desk: DeskState, story: StoryState) -> None:
    """Take the most typical article's headline, but keep the current one unless clearly beaten."""
    current = desk.articles.get(story.headline_id)
    if current is not None and current.serial in story.serials:
        story.headline = current.headline
        grown = story.originals - story.originals_at_headline
        if grown < min(max(story.originals_at_headline, 3), _HEADLINE_EVERY):
            return
    else:
        current = None
    sample = _sample(desk, story)
    candidates = [current.serial, *sample] if current else sample
    story.originals_at_headline = story.originals
    best = 0
    if len(sample) > 2:
        typicality = desk.model.typicality(np.array(candidates), np.array(sample))
        typicality[0] *= _HEADLINE_GAIN
        best = int(typicality.argmax())
    if best or (current is None and candidates):
        story.headline_id = next(iter(desk.texts[candidates[best]].article_ids))
        story.headline = desk.articles[story.headline_id].headline
