"""Making a desk's state agree with what was announced, when a replay has given something else.

The replay has still read every article, so their evidence is kept. Only the stories are replaced.
"""

from collections.abc import Mapping

import msgspec

from storywire.records.internal import Announced, Output
from storywire.records.public import Assignment, Redirect, Story
from storywire.settings import ModelSettings
from storywire.stages.base import stable_hash
from storywire.stages.desk_state import DeskState
from storywire.stages.ledger import Ledger
from storywire.stages.story import StoryState, Text


def adopt(
    desks: Mapping[str, list[DeskState]], announced: Announced, settings: ModelSettings
) -> list[Output]:
    """Each desk is a list of its parts, the main one first."""
    assignments: dict[str, dict[str, Assignment | None]] = {name: {} for name in desks}
    for desk, article_id, assignment in announced.assignments:
        if any(article_id in part.articles for part in desks[desk]):
            assignments[desk][article_id] = assignment
    stories: dict[str, dict[str, Story]] = {name: {} for name in desks}
    redirects: dict[str, str] = {}
    for desk, story_id, record in announced.stories:
        if isinstance(record, Story) and record.status != "closed":
            stories[desk][story_id] = record
        else:
            stories[desk].pop(story_id, None)
        if isinstance(record, Redirect):
            redirects[story_id] = record.merged_into

    outputs: list[Output] = []
    for name, parts in desks.items():
        for part in parts:
            _rebuild(Ledger(part, settings), assignments[name], stories[name], redirects)
            stories[name] = {
                key: one for key, one in stories[name].items() if key not in part.stories
            }
        parts[0].sequence, parts[0].stories_made, parts[0].digest = announced.numbering[name]
        tell = Ledger(parts[0], settings).tell
        for record in stories[name].values():  # all their articles are past the new horizon
            closed = msgspec.structs.replace(record, status="closed")
            tell.event("story.closed", record.story_id, story=closed)
            tell.story_record(record.story_id, closed)
        outputs += tell.outputs
    return outputs


def _rebuild(
    ledger: Ledger,
    assignments: Mapping[str, Assignment | None],
    records: Mapping[str, Story],
    redirects: Mapping[str, str],
) -> None:
    desk = ledger.desk
    members, texts = desk.articles, desk.texts
    desk.articles, desk.texts, desk.stories, desk.story_in_slot = {}, {}, {}, {}
    for pending in (desk.active, desk.changed, desk.due, desk.rewrites):
        pending.clear()
    serials: dict[tuple[int, str], int] = {}
    for article_id, member in members.items():
        if (assignment := assignments.get(article_id)) is None:
            continue
        story_id, replayed = assignment.story_id, texts[member.serial]
        while story_id in redirects:
            story_id = redirects[story_id]
        if story_id not in records:
            continue
        if story_id not in desk.stories:
            story = desk.stories[story_id] = StoryState(story_id, len(desk.stories))
            desk.story_in_slot[story.slot] = story_id
        story, key = desk.stories[story_id], (member.serial, story_id)
        if key not in serials:
            # The replay may take articles of different stories for reprints of one text.
            taken = member.serial in desk.texts
            serial = serials[key] = desk.model.duplicate(member.serial) if taken else member.serial
            desk.texts[serial] = Text(
                story_id, replayed.arrived, replayed.names, replayed.words, {}
            )
            ledger.add_text(story, serial)
        member.serial, member.confidence = serials[key], assignment.confidence
        member.why, member.reprint_of = assignment.why, assignment.reprint_of
        desk.articles[article_id] = member
        desk.texts[member.serial].article_ids[article_id] = None
        ledger.count(story, member, 1)
        if story_id != assignment.story_id:
            desk.rewrites[article_id] = None
    for story in desk.stories.values():
        _restore(ledger, story, records[story.id])
    slots = {serial: desk.stories[text.story_id].slot for serial, text in desk.texts.items()}
    desk.model.impose(slots, ledger.settings.seed + stable_hash(desk.name))


def _restore(ledger: Ledger, story: StoryState, record: Story) -> None:
    """Add what only the last record knows: the articles past the horizon, and the headline."""
    desk = ledger.desk
    if story.articles < record.articles:
        for moment, strength in record.strength:
            if (epoch := desk.epoch_of(moment.timestamp() + 1)) not in story.coverage:
                story.count("", epoch, strength, ledger.settings.source_cap)
        story.articles, story.originals, story.weight = (
            record.articles,
            record.originals,
            record.weight,
        )
        story.first_time = record.first_published_at.timestamp()
    story.status, story.related = record.status, dict.fromkeys(record.related, 1)
    story.headline, story.headline_id = record.headline, record.headline_article_id
    story.originals_at_headline, story.articles_announced = story.originals, record.articles
    if story.status == "active":
        desk.active[story.id] = None
    if story.articles == record.articles:
        del desk.changed[story.id]
