"""The storyline stage: gives each article a story, and keeps subscribers' view of them stable."""

from collections.abc import Sequence
from zlib import crc32

from storywire.models.particles import NO_STORY
from storywire.models.partition import MERGED, SPLIT
from storywire.models.storylines import StorylineModel
from storywire.records.article import desk_key
from storywire.records.dates import HOUR
from storywire.records.internal import Mixed, Output, Pause, Withdrawal
from storywire.settings import ModelSettings
from storywire.stages import rules, surges
from storywire.stages.base import Stage, StageState, stable_hash
from storywire.stages.desk_state import DeskState
from storywire.stages.ledger import Ledger
from storywire.stages.story import Member, StoryState, Text
from storywire.stages.wording import Wording


class StorylineState(StageState):
    desks: dict[str, DeskState] = {}


class StorylineStage(Stage[Mixed | Withdrawal | Pause, StorylineState]):
    state_type = StorylineState

    def __init__(self, state: StorylineState) -> None:
        super().__init__(state)
        self.reconfigure(state.settings)

    def reconfigure(self, settings: ModelSettings) -> None:
        super().reconfigure(settings)
        self._weighting, self._rules = rules.weighting_of(settings), rules.rules_of(settings)
        shape = rules.shape_of(settings)
        for desk in self.state.desks.values():
            if desk.model.shape != shape:
                for story in desk.stories.values():
                    story.rebin(desk.model.shape.epoch_days / shape.epoch_days, settings.source_cap)
                desk.model.reshape(shape, settings.seed + stable_hash(desk.name))

    @property
    def digest(self) -> int:
        return crc32(repr([desk.digest for desk in self.state.desks.values()]).encode())

    @property
    def has_backlog(self) -> bool:
        return any(desk.rewrites or desk.due for desk in self.state.desks.values())

    def process(self, records: Sequence[Mixed | Withdrawal | Pause]) -> list[Output]:
        outputs: list[Output] = []
        for record in records:
            if isinstance(record, Mixed):
                outputs += self._track(record)
            elif isinstance(record, Withdrawal):
                outputs += self._withdraw(record)
            else:
                for name, now in record.clocks.items():
                    outputs += self._pause(self.state.desks[name], now)
        return outputs

    def _pause(self, desk: DeskState, now: float) -> list[Output]:
        ledger = Ledger(desk, self.state.settings)
        if now != desk.now:
            ledger.advance(now)
        ledger.flush()
        ledger.catch_up()
        return ledger.tell.outputs

    def _withdraw(self, record: Withdrawal) -> list[Output]:
        tombstone = Output("assignments", desk_key(record.desk, record.article_id), None)
        desk = self.state.desks.get(record.desk)
        if desk is None:
            return [tombstone]
        ledger = Ledger(desk, self.state.settings)
        if record.article_id in desk.articles:
            serial = ledger.take_out(record.article_id).serial
            ledger.tell.event("article.withdrawn", desk.texts[serial].story_id, record.article_id)
            ledger.release(serial)
        else:
            ledger.tell.event("article.withdrawn", "", record.article_id)
        return [*ledger.tell.outputs, tombstone]

    def _track(self, article: Mixed) -> list[Output]:
        settings = self.state.settings
        desk = self.state.desks.get(article.desk)
        if desk is None:
            seed = settings.seed + stable_hash(article.desk)
            model = StorylineModel.start(rules.shape_of(settings), seed)
            desk = self.state.desks[article.desk] = DeskState(article.desk, model, article.now)
        desk.first_topic = article.first_topic
        ledger = Ledger(desk, settings)
        ledger.advance(article.now)

        # An edit's old version stays in the model until the new one is placed, so that an
        # article that is still about the same thing keeps its story.
        old = ledger.take_out(article.article_id) if article.article_id in desk.articles else None
        story, journal = self._place(ledger, article, old)
        if old is None:
            ledger.tell.article("article.assigned", article.article_id)
        else:
            old_story_id = desk.texts[old.serial].story_id
            ledger.tell.article("article.updated", article.article_id)
            if old_story_id != story.id:
                ledger.tell.article("article.moved", article.article_id, old_story_id)
        touched = self._follow(ledger, journal)
        if old is not None:
            ledger.release(old.serial)
        story = desk.stories[desk.texts[desk.articles[article.article_id].serial].story_id]
        for other in touched:
            if other.id in desk.stories:
                ledger.review(other, at_once=True)
        ledger.review(story)
        if old is None and article.time >= article.now - settings.late_hours * HOUR:
            epoch = desk.epoch_of(article.time)
            if surges.note_coverage(desk, story, article.outlet, epoch, settings.source_cap):
                ledger.tell.story("story.surging", story)
        ledger.catch_up()
        return ledger.tell.outputs

    def _place(
        self, ledger: Ledger, article: Mixed, old: Member | None
    ) -> tuple[StoryState, list[list[int]]]:
        desk, settings = ledger.desk, self.state.settings
        terms, features = rules.model_input(article, settings.topics)
        was_original = old is not None and old.reprint_of is None
        intake = desk.model.take_in(self._weighting, terms, features, was_original)
        wording = Wording(article, terms, intake.vector)
        member = Member(
            intake.serial, article.headline, article.outlet, article.time, 0, None, None
        )
        journal: list[list[int]] = []
        founded = False
        if intake.is_reprint:
            text = desk.texts[intake.serial]
            story = desk.stories[text.story_id]
            member.reprint_of = next(iter(text.article_ids), None)
            member.confidence = rules.probability(settings.confidence_reprint)
        else:
            (slot, founded, log_odds, rival), journal = desk.model.assign(
                self._rules, intake, features
            )
            story = ledger.open_story(slot) if founded else ledger.story_in(slot)
            entities, words = wording.own()
            text = desk.texts[intake.serial] = Text(story.id, article.now, words, entities, {})
            ledger.add_text(story, intake.serial)
            member.confidence = rules.confidence(settings, log_odds, founded)
            if rival != NO_STORY:
                story.relate(desk.story_in_slot[rival])
                ledger.story_in(rival).relate(story.id)
        peers = [serial for serial in intake.neighbours.serials.tolist() if serial in story.serials]
        member.why = wording.why(desk.model.memory, peers)
        text.article_ids[article.article_id] = None
        desk.articles[article.article_id] = member
        ledger.count(story, member, 1)
        if founded:
            ledger.tell.story("story.created", story)
        return story, journal

    def _follow(self, ledger: Ledger, journal: list[list[int]]) -> list[StoryState]:
        """Carry out the model's changes of mind, and return the stories that they touch."""
        touched = []
        entries = iter(journal)
        for kind, from_slot, to_slot, serial in entries:
            source = ledger.story_in(from_slot)
            if kind == MERGED:
                destination = ledger.story_in(to_slot)
                ledger.merge(source, destination)
            elif kind == SPLIT:  # the rest of the journal are its moves
                destination = ledger.split(source, to_slot, [entry[3] for entry in entries])
            else:
                destination = ledger.story_in(to_slot)
                ledger.move(serial, source, destination)
            touched += [source, destination]
        return touched
