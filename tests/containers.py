"""Docker, where an engine answers."""

import os
from contextlib import contextmanager, suppress
from functools import cache

from testcontainers.core.container import DockerContainer

import docker
from storywire.errors import BrokerError
from storywire.settings import Settings
from storywire.streams.broker import HOST, free_port
from storywire.streams.clients import connect
from tests.kafka import wait_until

KAFKA_IMAGE = os.environ.get("KAFKA_IMAGE", "apache/kafka:4.1.2")


@cache
def engine_answers():
    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def kafka_container():
    """With Kafka's own limits on sizes. It yields the address."""
    port = free_port()
    properties = {
        "node.id": 1,
        "process.roles": "broker,controller",
        "controller.quorum.voters": "1@localhost:9093",
        "controller.listener.names": "CONTROLLER",
        "listeners": "INSIDE://localhost:9092,CONTROLLER://localhost:9093,OUTSIDE://:9094",
        "advertised.listeners": f"INSIDE://localhost:9092,OUTSIDE://{HOST}:{port}",
        "listener.security.protocol.map": "INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT",
        "inter.broker.listener.name": "INSIDE",
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
    }
    container = DockerContainer(KAFKA_IMAGE)
    container.ports["9094/tcp"] = HOST, port  # `with_bind_ports` would use every interface
    for name, value in properties.items():
        container.with_env(f"KAFKA_{name.upper().replace('.', '_')}", str(value))

    def answers():
        with suppress(BrokerError):
            return connect(Settings(broker=f"{HOST}:{port}", connect_seconds=1))

    with container:
        wait_until(answers)
        yield f"{HOST}:{port}"
