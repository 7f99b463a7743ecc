"""The whole product on one machine: a process for each agent, and a broker if wanted."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from storywire.agents.roster import AGENTS
from storywire.agents.run import create_topics
from storywire.errors import StorywireError
from storywire.settings import ENVIRONMENT_PREFIX, Settings
from storywire.streams.broker import local_broker
from storywire.streams.children import child


class Stack(NamedTuple):
    settings: Settings  # with the broker's address
    check: Callable[[], None]  # raises if a process has ended


@contextmanager
def running_stack(settings: Settings, broker_folder: Path | None, port: int) -> Iterator[Stack]:
    """Without a `broker_folder`, the broker is the one in the settings."""
    with ExitStack() as exits:
        kafka = broker_folder and exits.enter_context(local_broker(broker_folder, port))
        if kafka:
            settings = settings.replace(broker=kafka.address)
        create_topics(settings)
        environment = os.environ | {
            ENVIRONMENT_PREFIX + name.upper(): value
            if isinstance(value, str)
            else json.dumps(value)
            for name, value in msgspec.structs.asdict(settings).items()
        }
        command = [sys.executable, "-P", "-m", "storywire", "run"]
        agents = {
            name: exits.enter_context(child([*command, name], env=environment)) for name in AGENTS
        }
        for process in agents.values():
            exits.callback(process.terminate)  # all at once, before waiting for any

        def check() -> None:
            if kafka:
                kafka.check()
            for name, process in agents.items():
                if process.poll() is not None:
                    raise StorywireError(
                        f"The {name} agent ended with status {process.returncode}."
                    )

        yield Stack(settings, check)
