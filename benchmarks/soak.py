"""Faults for longer than the tests have time for. Each section asserts the whole promise.

python -m benchmarks.soak [SECTION...]
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from storywire import Settings
from storywire.streams.broker import HOST, free_port, local_broker
from storywire.streams.clients import connect
from tests.faults.scenarios import assert_promise_kept, flow, freeze, goes_on, kill_storm, up
from tests.kafka import agents, wait_until

KILLS_EACH = 200
LONGEST_TIMEOUT = 300  # seconds: a consumer's max.poll.interval


def kills(folder):
    """Of each agent: three quarters with one partition, and the rest with three."""
    articles = 0
    with local_broker(folder) as kafka:
        for seed in range(8):
            partitions, desks = (3, "abc") if seed % 4 == 3 else (1, ["default"])
            settings = Settings(broker=kafka.address, state=str(folder), session_seconds=2)
            settings = settings.replace(prefix=f"soak{seed}", partitions=partitions)
            articles += kill_storm(
                settings, KILLS_EACH // 8, seed, desks, stderr=subprocess.DEVNULL
            )
    return f"{KILLS_EACH} kills of each agent, over {articles:,} articles"


def leader(folder):
    """Three brokers. Three times, the leader of the events topic is killed, and then comes back."""
    ports = [(free_port(), free_port()) for _ in range(3)]
    voters = ",".join(f"{node}@{HOST}:{ports[node][1]}" for node in range(3))
    replicated = ("default", "offsets.topic", "transaction.state.log")
    running = [ExitStack() for _ in ports]

    def start(node):
        properties = {f"{kind}.replication.factor": 3 for kind in replicated} | {
            "node.id": node,
            "controller.quorum.voters": voters,
            "listeners": "PLAINTEXT://{0}:{1},CONTROLLER://{0}:{2}".format(HOST, *ports[node]),
            "min.insync.replicas": 2,
            "transaction.state.log.min.isr": 2,
        }
        cluster = "c3Rvcnl3aXJlLXNvYWstMQ"
        broker = local_broker(folder / str(node), ports[node][0], properties, cluster)
        return running[node].enter_context(broker)

    def events_partition():
        return connect(settings)[1].topics["storywire.events"].partitions[0]

    addresses = ",".join(f"{HOST}:{port}" for port, _ in ports)
    settings = Settings(broker=addresses, state=str(folder), idle_seconds=0, connect_seconds=30)
    with ThreadPoolExecutor(3) as threads, running[0], running[1], running[2]:
        brokers = list(threads.map(start, range(3)))
        wait_until(lambda: len(connect(settings)[1].brokers) == 3)
        with agents(settings) as process:
            with flow(settings) as sent:
                assert len(events_partition().replicas) == 3
                leaders = []
                for _ in range(3):
                    goes_on(settings, sent)
                    leaders.append(node := events_partition().leader)
                    brokers[node].process.kill()
                    running[node].close()
                    goes_on(settings, sent)
                    brokers[node] = start(node)
                    wait_until(lambda: len(events_partition().isrs) == 3)
            assert_promise_kept(settings, sent)
            assert process.poll() is None
    return f"leaders {leaders} killed, over {len(sent):,} articles"


def sleep(folder):
    with up(folder, free_port()) as (settings, parent):
        with flow(settings, rate=5) as sent:
            goes_on(settings, sent)
            freeze(parent, LONGEST_TIMEOUT + 30)
            thawed = time.monotonic()
            goes_on(settings, sent)
            back = time.monotonic() - thawed
        assert_promise_kept(settings, sent)
    return f"frozen for {LONGEST_TIMEOUT + 30} s, and caught up {back:.0f} s after the thaw"


def main():
    sections = {section.__name__: section for section in (kills, leader, sleep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    for name in parser.parse_args().sections or sections:
        with TemporaryDirectory() as folder:
            print(f"Nothing lost or repeated: {sections[name](Path(folder))}.", flush=True)


if __name__ == "__main__":
    main()
