"""Running the product as users do, and looking at its topics with a plain client."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from storywire.records.public import Event, Versioned
from storywire.settings import Settings
from storywire.streams.children import child
from storywire.streams.layout import lay_out

COMMAND = [sys.executable, "-m", "storywire"]
PATIENCE = int(
    os.environ.get("PATIENCE", 300)
)  # the first test also waits for the kernels to compile


def storywire(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


def flags(settings):
    """Every setting that is not the default, so that commands get what the test has."""
    changed = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in msgspec.structs.asdict(settings).items()
        if value != getattr(Settings(), name)
    }
    return [part for name, value in changed.items() for part in ("--set", f"{name}={value}")]


@contextmanager
def agents(settings, *arguments, **options):
    lay_out(settings)
    command = [*COMMAND, "run", *flags(settings), *arguments]
    with child(command, **options) as process:
        yield process


def produce(settings, values, keys=None, partition=-1, **config):
    lay_out(settings)
    producer = Producer({"bootstrap.servers": settings.broker, **config})
    for value, key in zip(values, keys or [None] * len(values), strict=True):
        raw = msgspec.json.encode(value) if isinstance(value, dict) else value
        producer.produce(f"{settings.prefix}.articles", raw, key, partition)
    assert producer.flush(60) == 0


def read(settings, topic, enough=lambda records: True, kind=dict):
    """Every committed (key, value), once `enough` holds of them and nothing more is there."""
    name = f"{settings.prefix}.{topic}"
    config = {"bootstrap.servers": settings.broker, "group.id": "test", "fetch.wait.max.ms": 20}
    with closing(Consumer(config | {"enable.partition.eof": True})) as consumer:
        partitions = consumer.list_topics(name, 30).topics[name].partitions
        consumer.assign([TopicPartition(name, number, OFFSET_BEGINNING) for number in partitions])
        records, behind, deadline = [], set(partitions), time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            for message in consumer.consume(1000, 0.05):
                if message.error():
                    behind.discard(message.partition())
                else:
                    value = message.value() and msgspec.json.decode(message.value(), type=kind)
                    if isinstance(value, Versioned):  # so that it compares with a Tracker's
                        value.run = ""
                    records.append((message.key(), value))
            if not behind and enough(records):
                return records
    raise AssertionError(f"{name} still has only {len(records)} records")


def events_after(settings, articles):
    """All events, once this many articles are assigned."""

    def enough(records):
        return sum(event.type == "article.assigned" for _, event in records) >= articles

    return [event for _, event in read(settings, "events", enough, Event)]


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result
