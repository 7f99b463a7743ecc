"""A desk's books: which article is in which story. Every change is announced as it is made."""

from collections.abc import Iterable
from itertools import islice

from storywire.records.dates import DAY
from storywire.records.public import Redirect
from storywire.settings import ModelSettings
from storywire.stages.announcer import Announcer
from storywire.stages.clock import VOTES
from storywire.stages.desk_state import DeskState
from storywire.stages.story import Member, StoryState

# The most of each kind of deferred work that one input record carries.
_REWRITES = 5000
_STORY_UPDATES = 500
_FORGOTTEN = 500
_REDATED = 500
_WHEN_IDLE = 10  # times as much, since ticks are far apart
_GROWTH_WORTH_TELLING = 1.5


class Ledger:
    def __init__(self, desk: DeskState, settings: ModelSettings) -> None:
        self.desk, self.settings = desk, settings
        self.tell = Announcer(desk)

    def story_in(self, slot: int) -> StoryState:
        return self.desk.stories[self.desk.story_in_slot[slot]]

    def open_story(self, slot: int) -> StoryState:
        desk = self.desk
        desk.stories_made += 1
        story = StoryState(f"{desk.name}-{desk.stories_made}", slot)
        desk.stories[story.id], desk.story_in_slot[slot], desk.active[story.id] = (
            story,
            story.id,
            None,
        )
        return story

    def count(self, story: StoryState, member: Member, change: int) -> None:
        story.count(
            member.outlet, self.desk.epoch_of(member.time), change, self.settings.source_cap
        )
        if change > 0:
            story.first_time = min(story.first_time, member.time)
            story.last_time = max(story.last_time, member.time)
        self.desk.changed[story.id] = None

    def add_text(self, story: StoryState, serial: int) -> None:
        story.serials[serial] = None
        story.originals += 1
        self.desk.texts[serial].story_id = story.id

    def _transfer(self, serial: int, source: StoryState, destination: StoryState) -> None:
        del source.serials[serial]
        source.originals -= 1
        self.add_text(destination, serial)
        for article_id in self.desk.texts[serial].article_ids:
            member = self.desk.articles[article_id]
            member.reasons = None  # it explained the old story
            self.count(source, member, -1)
            self.count(destination, member, 1)

    def move(self, serial: int, source: StoryState, destination: StoryState) -> None:
        self._transfer(serial, source, destination)
        self._redate(source)
        self._tell_moves([serial], source)

    def _redate(self, story: StoryState) -> None:
        """Narrow a story's dates after articles have left it, where that is cheap and certain."""
        desk = self.desk
        if story.originals == len(story.serials) <= _REDATED:
            texts = [desk.texts[serial] for serial in story.serials]
            times = [desk.articles[name].time for text in texts for name in text.article_ids]
            if times:
                story.first_time, story.last_time = min(times), max(times)

    def _tell_moves(self, serials: Iterable[int], source: StoryState) -> None:
        for serial in serials:
            for article_id in self.desk.texts[serial].article_ids:
                self.tell.article("article.moved", article_id, source.id)

    def split(self, source: StoryState, slot: int, serials: list[int]) -> StoryState:
        offshoot = self.open_story(slot)
        for serial in serials:
            self._transfer(serial, source, offshoot)
        self._redate(source)
        offshoot.relate(source.id)
        source.relate(offshoot.id)
        self.tell.story("story.created", offshoot)
        self.tell.event("story.split", offshoot.id, from_story_id=source.id)
        self._tell_moves(serials, source)
        return offshoot

    def merge(self, absorbed: StoryState, survivor: StoryState) -> None:
        desk = self.desk
        for serial in absorbed.serials:
            desk.texts[serial].story_id = survivor.id
            desk.rewrites.update(desk.texts[serial].article_ids)
        survivor.absorb(absorbed, self.settings.source_cap)
        self._drop(absorbed)
        desk.changed[survivor.id] = None
        self.tell.event("story.merged", absorbed.id, merged_into=survivor.id)
        self.tell.story_record(absorbed.id, Redirect(desk.name, absorbed.id, survivor.id))

    def take_out(self, article_id: str) -> Member:
        """Remove an article from the counts. `release` must follow."""
        member = self.desk.articles.pop(article_id)
        text = self.desk.texts[member.serial]
        del text.article_ids[article_id]
        self.desk.rewrites.pop(article_id, None)
        self.count(self.desk.stories[text.story_id], member, -1)
        return member

    def release(self, serial: int) -> None:
        """Drop a text's evidence, unless reprints still carry it, and correct its story at once."""
        desk = self.desk
        text = desk.texts[serial]
        story = desk.stories[text.story_id]
        if not text.article_ids:
            desk.model.withdraw(serial)
            del desk.texts[serial], story.serials[serial]
            story.originals -= 1
        if story.serials:
            self._redate(story)
            self.tell.story("story.updated", story)
        elif story.articles:  # those past the horizon still point to it
            story.headline = story.headline_id = ""
            self._close(story)
        else:
            self._drop(story)
            self.tell.event("story.closed", story.id)
            self.tell.story_record(story.id, None)

    def review(self, story: StoryState, at_once: bool = False) -> None:
        """Announce a change of status, or an update that is due."""
        desk = self.desk
        idle_epochs = desk.epoch_of(desk.now) - desk.epoch_of(story.last_time)
        is_live = idle_epochs <= self.settings.window_epochs
        if is_live and story.status == "dormant":
            story.status, desk.active[story.id] = "active", None
            self.tell.story("story.revived", story)
        elif not is_live and story.status == "active":
            story.status = "dormant"
            del desk.active[story.id]
            self.tell.story("story.dormant", story)
        elif story.id in desk.changed:
            grown = story.articles >= _GROWTH_WORTH_TELLING * story.articles_announced
            if at_once or grown:
                self.tell.story("story.updated", story)

    def advance(self, now: float) -> None:
        desk = self.desk
        before, desk.now = desk.now, now
        if len(desk.texts) <= VOTES and abs(now - before) > self.settings.horizon_days * DAY:
            # The clock was set by a wrong first date, which must not age the first articles.
            for text in desk.texts.values():
                text.arrived = now
        if desk.epoch_of(now) != desk.epoch_of(before):
            live_from = (desk.epoch_of(now) - self.settings.window_epochs) * self._epoch_seconds
            idle = (name for name in desk.active if desk.stories[name].last_time < live_from)
            desk.due.update(dict.fromkeys(idle))
        if abs(now - desk.flushed_at) >= self.settings.update_minutes * 60:
            self.flush()
        self._forget()

    def flush(self) -> None:
        self.desk.due.update(self.desk.changed)
        self.desk.flushed_at = self.desk.now

    def catch_up(self, is_idle: bool = False) -> None:
        desk, scale = self.desk, _WHEN_IDLE if is_idle else 1
        for article_id in list(islice(desk.rewrites, scale * _REWRITES)):
            self.tell.assignment(article_id)
        for story_id in list(islice(desk.due, scale * _STORY_UPDATES)):
            del desk.due[story_id]
            self.review(desk.stories[story_id], at_once=True)

    @property
    def _epoch_seconds(self) -> float:
        return self.settings.epoch_hours * 3600

    def _forget(self) -> None:
        """Let go of what is past the horizon, and close the stories that this empties."""
        desk, settings = self.desk, self.settings
        oldest, end = desk.model.memory.span.tolist()
        for serial in range(oldest, min(end, oldest + _FORGOTTEN)):
            if text := desk.texts.get(serial):
                held = max(len(desk.articles), end - serial)
                too_old = desk.now - text.arrived > settings.horizon_days * DAY
                if held < settings.horizon_articles and not too_old:
                    return
                self._forget_text(serial)
            desk.model.forget_before(serial + 1)

    def _forget_text(self, serial: int) -> None:
        desk = self.desk
        text = desk.texts[serial]
        story = desk.stories[text.story_id]
        if len(story.serials) == 1:
            self._close(story)
        elif story.headline_id in text.article_ids:
            desk.changed[story.id] = None
        for article_id in text.article_ids:
            if article_id in desk.rewrites:
                self.tell.assignment(article_id)
            del desk.articles[article_id]
        del desk.texts[serial], story.serials[serial]

    def _close(self, story: StoryState) -> None:
        story.status = "closed"
        self.tell.story("story.closed", story)
        self._drop(story)

    def _drop(self, story: StoryState) -> None:
        desk = self.desk
        del desk.stories[story.id], desk.story_in_slot[story.slot]
        for pending in (desk.active, desk.changed, desk.due):
            pending.pop(story.id, None)
