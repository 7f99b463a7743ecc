import time
from contextlib import suppress

from storywire.cli import options
from storywire.cli.display import out
from storywire.cli.logs import start_logging
from storywire.settings import Settings
from storywire.storage import data_folder


def up(
    broker: options.BrokerAddress = None,
    port: options.Port = 9092,
    folder: options.BrokerFolder = None,
    state: options.State = None,
    prefix: options.Prefix = None,
    metrics_port: options.MetricsPort = None,
    granularity: options.Granularity = None,
    pipeline: options.Pipeline = None,
    seed: options.Seed = None,
    config: options.Config = None,
    changes: options.Changes = None,
) -> None:
    """Run the agents, and a local Kafka unless a broker is given, until Ctrl-C."""
    from storywire.agents.stack import running_stack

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
    if folder and not settings.state:
        settings = settings.replace(state=folder / "state")
    is_given = broker or settings.broker != Settings().broker
    kafka_folder = None if is_given else folder or data_folder() / "kafka"
    with suppress(KeyboardInterrupt), running_stack(settings, kafka_folder, port) as stack:
        flags = f"--broker {stack.settings.broker}"
        flags += f" --prefix {settings.prefix}" if settings.prefix != Settings().prefix else ""
        out.print(
            f"Storywire is up. Ctrl-C stops it.\n"
            f"  Articles in:  storywire publish FILE {flags}\n"
            f"  Events out:   storywire subscribe {flags}",
            soft_wrap=True,
        )
        while True:
            stack.check()
            time.sleep(0.2)
