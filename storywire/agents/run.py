"""Running some or all of the agents in this process."""

import asyncio
import signal
from collections.abc import Sequence

from storywire.agents.endpoints import endpoints
from storywire.agents.roster import AGENTS
from storywire.agents.service import AgentService
from storywire.errors import StorywireError
from storywire.records.dates import parse_start
from storywire.settings import Settings
from storywire.storage import data_folder
from storywire.streams.layout import Layout, lay_out


def run_agents(settings: Settings, names: Sequence[str]) -> None:
    """Until SIGINT or SIGTERM."""
    if unknown := [name for name in names if name not in AGENTS]:
        raise StorywireError(f"There is no agent '{unknown[0]}'. Choose from {', '.join(AGENTS)}.")
    parse_start(settings.start_from)
    settings = settings.replace(state=settings.state or data_folder() / "state")
    layout = lay_out(settings)
    for name in names:
        AGENTS[name].stage_type().start(settings.model).prepare()
    asyncio.run(_serve(settings, layout, list(dict.fromkeys(names))))


async def _serve(settings: Settings, layout: Layout, names: Sequence[str]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    services = [AgentService(settings, layout, AGENTS[name]) for name in names]
    probes = {
        "/healthz": lambda: [trouble for one in services for trouble in one.illness()],
        "/readyz": lambda: [trouble for one in services for trouble in one.unreadiness()],
    }
    with endpoints(settings, probes):
        endings = await asyncio.gather(*(one.run(stop) for one in services), return_exceptions=True)
    for ending in endings:
        if ending is not None:
            raise ending
