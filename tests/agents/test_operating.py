"""Metrics, probes, logs, `status`, and snapshots in an object store."""

import json
import os
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import s3fs
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from prometheus_client.parser import text_string_to_metric_families

from storywire import Tracker
from storywire.streams.broker import HOST, free_port
from storywire.streams.children import child
from tests.kafka import agents, events_after, flags, produce, storywire, wait_until
from tests.news import SAMPLE
from tests.tools import program


def get(settings, path):
    try:
        with urllib.request.urlopen(f"http://{HOST}:{settings.metrics_port}{path}") as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""


def metrics(settings):
    families = text_string_to_metric_families(get(settings, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples]
    return {
        (one.name, one.labels.get("agent") or one.labels.get("desk")): one.value for one in samples
    }


def status(settings):
    lines = storywire("status", "--json", *flags(settings), check=True).stdout.splitlines()
    return {row["agent"]: row for row in map(json.loads, lines)}


def test_metrics_logs_and_status_show_the_work(settings, tmp_path):
    assert "No agents have run" in storywire("status", *flags(settings)).stderr
    settings = settings.replace(metrics_port=free_port(), log_format="json", idle_seconds=0)
    produce(settings, [*SAMPLE, b"bad"])
    waiting = status(settings)["entities"]
    assert (waiting["running"], waiting["lag"], waiting["snapshot_age_seconds"]) == (
        False,
        125,
        None,
    )
    with (tmp_path / "log").open("w") as errors, agents(settings, stderr=errors) as process:
        events_after(settings, len(SAMPLE))
        wait_until(lambda: get(settings, "/readyz")[0] == get(settings, "/healthz")[0] == 200)
        wait_until(lambda: metrics(settings).get(("storywire_lag", "storylines")) == 0)
        found, rows = metrics(settings), status(settings)
        table = storywire("status", *flags(settings), check=True).stdout
        sockets = psutil.Process(process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {HOST}
    tracker = Tracker()
    tracker.add_many(SAMPLE)
    active = sum(story.status == "active" for story in tracker.stories())
    assert found["storywire_live_stories", "default"] == active
    assert 1 <= found["storywire_effective_sample_size", "default"] <= 8
    assert found["storywire_records_total", "entities"] == 125
    assert found["storywire_rejections_total", "entities"] == 1
    assert found["storywire_latency_seconds_count", "storylines"] == 124
    shown = [(row["running"], row["lag"], row["records"], row["rejected"]) for row in rows.values()]
    assert shown == [(True, 0, 125, 1), (True, 0, 124, 0), (True, 0, 124, 0)]
    assert "1 record rejected" in table
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert {"time", "level", "logger", "message"} == set(lines[0])
    failure = storywire("run", "nobody", *flags(settings))
    assert "no agent 'nobody'" in json.loads(failure.stderr)["message"]


def test_the_probes_fail_while_an_agent_is_stuck(settings):
    settings = settings.replace(metrics_port=free_port(), stuck_seconds=2, idle_seconds=0)
    produce(settings, SAMPLE[:5])
    with agents(settings):
        events_after(settings, 5)
    snapshot = max(Path(settings.state).glob("*/*/storylines-0/*"))
    data = snapshot.read_bytes()
    snapshot.unlink()
    os.mkfifo(snapshot)  # reading it hangs, as a dead network mount would
    with agents(settings, "storylines"):
        try:
            wait_until(lambda: "stuck" in get(settings, "/healthz")[1])
            assert get(settings, "/healthz")[0] == get(settings, "/readyz")[0] == 503
        finally:
            with snapshot.open("wb"):  # lets the read fail, and the next one succeed
                snapshot.unlink()
                snapshot.write_bytes(data)
        wait_until(lambda: get(settings, "/readyz")[0] == get(settings, "/healthz")[0] == 200)


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """SeaweedFS on loopback. It yields a client."""
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = {name: free_port() for name in names}
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": "not-a-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    command = [
        program("weed"),
        "server",
        "-s3",
        f"-dir={tmp_path}",
        f"-ip={HOST}",
        f"-ip.bind={HOST}",
    ]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-s3.port.iceberg=0"]
    command += ["-volume.minFreeSpace=0", *(f"-{name}={port}" for name, port in ports.items())]
    with child(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=tmp_path
    ) as server:
        client = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)

        def made():
            with suppress(Exception):
                client.mkdirs("news", exist_ok=True)
                client.pipe_file("news/ready", b"yes")
                return True

        wait_until(made, 120)
        yield client
        server.send_signal(signal.SIGKILL)


def test_snapshots_go_to_an_object_store_and_are_pruned_there(settings, bucket):
    settings = settings.replace(state="s3://news/state", idle_seconds=0)
    admin = AdminClient({"bootstrap.servers": settings.broker})
    for start, end in ((0, 40), (40, 80), (80, len(SAMPLE))):
        produce(settings, SAMPLE[start:end])
        with agents(settings):
            events = events_after(settings, end)
        place = TopicPartition(f"{settings.prefix}.articles", 0, end)
        for removal in admin.delete_records([place]).values():
            removal.result()  # so that only a snapshot can serve
    assert events == Tracker().add_many(SAMPLE)
    assert len(bucket.find("news/state")) == 6
