from contextlib import suppress

from storywire.cli import options
from storywire.cli.display import out
from storywire.storage import data_folder


def broker(port: options.Port = 9092, folder: options.BrokerFolder = None) -> None:
    """Run a single-node Apache Kafka on loopback, until Ctrl-C."""
    from storywire.streams.broker import local_broker

    folder = folder or data_folder() / "kafka"
    with suppress(KeyboardInterrupt), local_broker(folder, port) as kafka:
        out.print(f"Kafka is ready at {kafka.address}, with its data in {folder}", soft_wrap=True)
        kafka.process.wait()
        kafka.check()
