from contextlib import suppress
from typing import Annotated

from typer import Argument

from storywire.cli import options
from storywire.cli.logs import start_logging


def run(
    agents: Annotated[
        list[str] | None,
        Argument(metavar="[AGENT]...", help="entities, topics or storylines; all by default."),
    ] = None,
    broker: options.BrokerAddress = None,
    state: options.State = None,
    prefix: options.Prefix = None,
    metrics_port: options.MetricsPort = None,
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
        metrics_port=metrics_port,
        granularity=granularity,
        pipeline=pipeline,
        seed=seed,
    )
    start_logging(settings)
    with suppress(KeyboardInterrupt):
        run_agents(settings, agents or list(AGENTS))
