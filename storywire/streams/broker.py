"""A real single-node Apache Kafka on loopback, in KRaft mode."""

import base64
import json
import os
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from storywire.errors import BrokerError
from storywire.settings import Settings
from storywire.streams.children import child
from storywire.streams.clients import MAX_MESSAGE_BYTES, connect
from storywire.streams.kafka_install import java, kafka_jars

HOST = "127.0.0.1"
_START_SECONDS = 300  # recovering a large log after a crash is slow
_JAVA_OPTIONS = [
    "-Xmx1g",
    # One small broker: the simple collector and compiler leave the cores to the agents.
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss",
]


@dataclass(frozen=True)
class Broker:
    address: str
    process: "subprocess.Popen[bytes]"
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            raise BrokerError(
                f"Kafka stopped with status {self.process.returncode}. See {self.log}"
            )


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BrokerError(f"Cannot use port {wanted}: {cause}. Choose another --port.") from None


@contextmanager
def local_broker(
    folder: Path, port: int = 0, properties: Mapping[str, object] | None = None, cluster: str = ""
) -> Iterator[Broker]:
    """Run Kafka for the length of the block, on the data in `folder`. Port 0 takes a free one.

    `properties` are laid over the usual ones. With `cluster` too, they can make it one of several.
    """
    folder = folder.expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "broker.lock", timeout=0).acquire()
    except Timeout:
        raise BrokerError(f"Another broker is using {folder}. Choose another --dir.") from None
    log = folder / "kafka.log"
    with held, log.open("ab") as output:
        launch: list[str | Path] = [java(), *_JAVA_OPTIONS, "-cp", kafka_jars() / "*"]
        address = f"{HOST}:{free_port(port)}"
        config, values = folder / "server.properties", _properties(folder / "data", address)
        values |= properties or {}
        config.write_text("".join(f"{name}={value}\n" for name, value in values.items()))
        if not (folder / "data/meta.properties").exists():
            cluster = cluster or base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c"]
            if subprocess.call([*launch, *tool, config], stdout=output, stderr=output):
                raise BrokerError(f"Kafka could not prepare {folder}. See {log}")
        with child([*launch, "kafka.Kafka", config], stdout=output, stderr=output) as process:
            broker = Broker(address, process, log)
            _await_start(broker)
            yield broker


def _await_start(broker: Broker) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        broker.check()
        with suppress(BrokerError):
            connect(Settings(broker=broker.address, connect_seconds=0.3))
            return
    raise BrokerError(f"Kafka did not start in {_START_SECONDS} seconds. See {broker.log}")


def _properties(data: Path, address: str) -> dict[str, object]:
    controller = f"{HOST}:{free_port()}"
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{address}",
        "log.dirs": json.dumps(str(data))[1:-1],  # Java's properties share JSON's escapes
        "log.retention.ms": -1,
        "log.flush.interval.messages": 1,  # there is no replica, so flush before acknowledging
        "log.cleaner.dedupe.buffer.size": 32 << 20,
        "message.max.bytes": MAX_MESSAGE_BYTES,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
    }
