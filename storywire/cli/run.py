import logging
from contextlib import suppress
from typing import Annotated

from typer import Argument

from storywire.cli import options

_ECHO_SECONDS = 30


class _NoEchoes(logging.Filter):
    """While a broker is away, aiokafka says so hundreds of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.name, record.lineno
        if record.name.startswith("aiokafka"):
            if record.created - self._said.get(place, 0) < _ECHO_SECONDS:
                return False
            self._said[place] = record.created
        return True


def run(
    agents: Annotated[
        list[str] | None,
        Argument(metavar="[AGENT]...", help="entities, topics or storylines; all by default."),
    ] = None,
    broker: options.BrokerAddress = None,
    state: options.State = None,
    prefix: options.Prefix = None,
    granularity: options.Granularity = None,
    pipeline: options.Pipeline = None,
    seed: options.Seed = None,
    config: options.Config = None,
    changes: options.Changes = None,
) -> None:
    """Run the Faust agents, creating any topics that are missing."""
    from storywire.agents.roster import AGENTS
    from storywire.agents.run import run_agents

    settings = options.settings_of(
        config,
        changes,
        broker=broker,
        state=state,
        prefix=prefix,
        granularity=granularity,
        pipeline=pipeline,
        seed=seed,
    )
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    logging.getLogger().handlers[0].addFilter(_NoEchoes())
    logging.getLogger("storywire").setLevel(logging.INFO)
    logging.getLogger("storywire.agents.faust_fixes").setLevel(logging.ERROR)  # Faust logs there
    with suppress(KeyboardInterrupt):
        run_agents(settings, agents or list(AGENTS))
