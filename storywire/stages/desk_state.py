"""One desk's storyline state: all that a snapshot holds of it."""

from collections import OrderedDict

import msgspec

from storywire.models.storylines import StorylineModel
from storywire.stages.story import Member, StoryState, Text


class DeskState(msgspec.Struct):
    name: str
    model: StorylineModel
    now: float
    first_topic: int = 0
    sequence: int = 0
    digest: int = 0
    stories_made: int = 0
    articles: dict[str, Member] = {}
    texts: dict[int, Text] = {}
    stories: dict[str, StoryState] = {}
    story_in_slot: dict[int, str] = {}
    active: dict[str, None] = {}

    # Work that is put off, and then spread over records so that no transaction grows large.
    changed: dict[str, None] = {}  # stories whose records are out of date
    due: dict[str, None] = {}  # stories to bring up to date
    rewrites: dict[str, None] = {}  # articles whose story was merged
    flushed_at: float = 0.0

    # The stream's usual rates, for surges.
    first_outlet: str | None = None
    many_outlets: bool = False
    volumes: dict[int, int] = {}  # capped articles by epoch
    usual_strength: float = 1.0

    late_load: float = 0.0  # late articles taken in, less timely ones since

    def __post_init__(self) -> None:
        # A plain dict is slow to empty from the front.
        self.due, self.rewrites = OrderedDict(self.due), OrderedDict(self.rewrites)

    def take_over_numbering(self, other: "DeskState") -> None:
        self.sequence, self.digest = other.sequence, other.digest
        self.stories_made = other.stories_made

    def epoch_of(self, time: float) -> int:
        return int(time / 86400 // self.model.shape.epoch_days)
