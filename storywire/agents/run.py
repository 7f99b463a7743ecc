"""Running some or all of the agents in this process."""

import asyncio
import signal
from collections.abc import Sequence
from pathlib import Path

from storywire.agents.roster import AGENTS
from storywire.errors import StorywireError
from storywire.settings import Settings
from storywire.storage import data_folder
from storywire.streams.catalogue import ensure_topics, full_name, progress_topic
from storywire.streams.clients import connect


def create_topics(settings: Settings) -> dict[str, int]:
    """Create what is missing, and return every topic's number of partitions."""
    counts = ensure_topics(
        settings, dict.fromkeys(("articles", "internal.entities"), settings.partitions)
    )
    wanted: dict[str, int] = {
        topic: counts["internal.entities"] for agent in AGENTS.values() for topic in agent.writes
    }
    wanted |= counts
    wanted |= {progress_topic(agent.name): wanted[agent.reads] for agent in AGENTS.values()}
    counts = ensure_topics(settings, wanted)
    for agent in AGENTS.values():
        now, before = counts[agent.reads], counts[progress_topic(agent.name)]
        if now != before:
            raise StorywireError(
                f"{full_name(settings, agent.reads)} has {now} partitions, but had {before}, so "
                "its keys have moved. Start again under another --prefix."
            )
    return counts


def run_agents(settings: Settings, names: Sequence[str]) -> None:
    """Until SIGINT or SIGTERM."""
    if unknown := [name for name in names if name not in AGENTS]:
        raise StorywireError(f"There is no agent '{unknown[0]}'. Choose from {', '.join(AGENTS)}.")
    partitions = create_topics(settings)
    root = Path(settings.state).expanduser() if settings.state else data_folder() / "state"
    folder = root / str(connect(settings)[1].cluster_id) / settings.prefix
    for name in names:
        AGENTS[name].stage_type().start(settings.model).prepare()
    asyncio.run(_serve(settings, list(dict.fromkeys(names)), folder, partitions))


async def _serve(
    settings: Settings, names: Sequence[str], folder: Path, partitions: dict[str, int]
) -> None:
    from storywire.agents.service import AgentService

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    services = [AgentService(settings, AGENTS[name], folder, partitions) for name in names]
    for ending in await asyncio.gather(
        *(one.run(stop) for one in services), return_exceptions=True
    ):
        if ending is not None:
            raise ending
