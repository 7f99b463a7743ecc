"""What a partition's new owner starts from: the committed progress, and a stage to replay on."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from storywire.agents.roster import Agent
from storywire.errors import SnapshotError, StorywireError
from storywire.records.dates import parse_date
from storywire.records.internal import Announced
from storywire.records.public import Assignment, Redirect, Story
from storywire.settings import Settings
from storywire.stages.base import Stage
from storywire.streams.catalogue import full_name
from storywire.streams.checkpoints import Progress
from storywire.streams.layout import START_AGAIN, Layout, Source
from storywire.streams.logs import Logs
from storywire.streams.snapshots import SnapshotStore

_log = logging.getLogger(__name__)


class Restored(NamedTuple):
    stage: Stage[Any, Any]
    position: int


def first_progress(logs: Logs, settings: Settings, source: Source) -> Progress:
    """Under the prefix every record counts. The user's own topics are read from `start_from`."""
    offset = 0
    if source.topic in settings.input_topics:
        if settings.start_from in ("beginning", "now"):
            offset = logs.range_of(*source)[settings.start_from == "now"]
        else:
            offset = logs.offset_at(*source, parse_date(settings.start_from).timestamp())
    return Progress(source, offset, offset)


def restore(
    logs: Logs, settings: Settings, agent: Agent, progress: Progress, store: SnapshotStore
) -> Restored:
    """The newest sound snapshot. Unsound ones are dropped from the progress."""
    restored = Restored(agent.stage_type().start(settings.model), progress.first_offset)
    for name in list(progress.snapshots):
        try:
            restored = Restored(agent.stage_type().load(store.read(name)), name.offset)
            break
        except SnapshotError as error:
            _log.warning("%s Going back further.", error)
            progress.snapshots.remove(name)
    low, end = logs.range_of(*progress.source)
    if not low <= progress.next_offset <= end:
        raise StorywireError(
            f"The {agent.name} agent needs {progress.source} from offset {progress.next_offset}, "
            f"but it holds {low} to {end}: records were removed before they were read. "
            f"Lengthen the topic's retention, and {START_AGAIN}."
        )
    if restored.position < low:
        raise StorywireError(
            f"The {agent.name} agent needs {progress.source} from offset {restored.position}, "
            f"but it holds {low} to {end}. Restore the state folder, or {START_AGAIN}."
        )
    return restored


def announced_view(logs: Logs, settings: Settings, layout: Layout, progress: Progress) -> Announced:
    """What subscribers have been told about this partition's desks. Retention never takes it."""

    def table(topic: str) -> Iterator[tuple[str, str, bytes | None]]:
        for key, value in logs.whole(full_name(settings, topic), layout.partitions[topic]):
            desk, _, name = key.decode().partition("/")
            if desk in progress.announced:
                yield desk, name, value

    def story(value: bytes) -> Story | Redirect:
        is_redirect = "merged_into" in msgspec.json.decode(value, type=dict[str, msgspec.Raw])
        return msgspec.json.decode(value, type=Redirect if is_redirect else Story)

    assignment = msgspec.json.Decoder(Assignment).decode
    return Announced(
        progress.announced,
        (
            (desk, name, assignment(value) if value else None)
            for desk, name, value in table("assignments")
        ),
        ((desk, name, story(value) if value else None) for desk, name, value in table("stories")),
    )
