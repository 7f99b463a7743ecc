"""Snapshots that are damaged, lost or cannot be written, and pasts that cannot be replayed."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from storywire import Tracker
from storywire.records.public import Assignment
from storywire.streams.children import child
from storywire.streams.inspection import standings
from storywire.streams.layout import lay_out
from tests.faults.scenarios import assert_promise_kept, flow, goes_on
from tests.kafka import agents, events_after, flags, produce, read, storywire, wait_until
from tests.news import SAMPLE, SAMPLE_FILE
from tests.views import apply_events, compact

# A release whose model differs, so that no replay can give what an earlier one announced.
NEWER_VERSION = """
from storywire.cli import main
from storywire.stages import rules
rules._DILUTION_CAP, group = 2.0, rules._group
rules._group = lambda kind, given: kind(*(value * 2 for value in group(kind, given)))
main()
"""


@pytest.fixture
def settings(settings):
    return settings.replace(idle_seconds=0)


def run_on(settings, articles, total, **options):
    produce(settings, articles)
    with agents(settings, **options):
        return events_after(settings, total)


def done(futures):
    for future in futures.values():
        future.result()


def remove_records(settings, topic, before):
    admin = AdminClient({"bootstrap.servers": settings.broker})
    done(admin.delete_records([TopicPartition(f"{settings.prefix}.{topic}", 0, before)]))


def refusal(settings):
    result = storywire("run", *flags(settings))
    assert result.returncode == 1
    return result.stderr


def test_a_truncated_or_corrupt_snapshot_falls_back_to_the_one_before(settings):
    run_on(settings, SAMPLE[:40], 40)
    run_on(settings, SAMPLE[40:80], 80)
    remove_records(settings, "articles", 40)  # so that nothing earlier could serve
    for number, folder in enumerate(Path(settings.state).glob("*/*/*-0")):
        _, newest = sorted(folder.iterdir())
        data = newest.read_bytes()
        newest.write_bytes(data[:-5] if number else data[:50] + b"?" * 9 + data[59:])
    assert run_on(settings, SAMPLE[80:], len(SAMPLE)) == Tracker().add_many(SAMPLE)


def test_a_lost_state_folder_is_rebuilt_from_the_log(settings):
    run_on(settings, SAMPLE[:70], 70)
    shutil.rmtree(settings.state)
    assert run_on(settings, SAMPLE[70:], len(SAMPLE)) == Tracker().add_many(SAMPLE)
    assert len(list(Path(settings.state).glob("*/*/*-0/*.snapshot"))) == 6


def test_state_and_log_both_gone_is_refused(settings):
    run_on(settings, SAMPLE[:20], 20)
    remove_records(settings, "articles", 10)
    assert "Restore the state folder" in refusal(settings.replace(state=f"{settings.state}-lost"))


def test_records_that_retention_took_before_they_were_read_are_refused(settings):
    produce(settings, SAMPLE[:20])
    remove_records(settings, "articles", 10)
    assert "removed before they were read" in refusal(settings)


@pytest.mark.parametrize("topic", ["internal.progress.storylines", "events", "articles"])
def test_a_deleted_topic_is_refused(settings, topic):
    run_on(settings, SAMPLE[:5], 5)
    admin = AdminClient({"bootstrap.servers": settings.broker})
    done(admin.delete_topics([name := f"{settings.prefix}.{topic}"]))
    wait_until(lambda: name not in admin.list_topics().topics)
    assert f"{name} is gone" in refusal(settings)
    if topic == "articles":  # a publisher makes it again, and passes the old offset
        storywire("publish", SAMPLE_FILE, *flags(settings), check=True)
        assert "deleted and made again" in refusal(settings)


def test_retention_that_takes_only_what_was_read_and_its_markers_is_no_loss(settings):
    produce(settings, SAMPLE[:70])
    with agents(settings):
        events_after(settings, 70)
        time.sleep(1)
    for topic in ("articles", "internal.entities", "internal.mixtures"):
        remove_records(settings, topic, OFFSET_END)
    assert run_on(settings, SAMPLE[70:], len(SAMPLE)) == Tracker().add_many(SAMPLE)


def test_a_changed_partition_count_is_refused(settings):
    lay_out(settings)
    admin = AdminClient({"bootstrap.servers": settings.broker})
    done(admin.create_partitions([NewPartitions(f"{settings.prefix}.articles", 2)]))
    assert "has 2 partitions, but had 1" in refusal(settings)


def test_a_state_folder_that_never_worked_is_refused(settings):
    Path(settings.state).write_text("a file")
    assert "Cannot write snapshots" in refusal(settings)


def test_up_gives_up_on_an_agent_that_keeps_refusing(settings):
    result = storywire("up", *flags(settings.replace(pipeline="/no/such/pipeline")))
    assert (result.returncode, "entities agent keeps ending" in result.stderr) == (1, True)


def test_a_full_disk_stops_snapshots_but_not_the_stream(settings):
    settings = settings.replace(snapshot_seconds=0.01)
    with agents(settings, stderr=subprocess.PIPE) as process:
        with flow(settings) as sent:
            goes_on(settings, sent)
            unlimited = psutil.RLIM_INFINITY
            psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (1, unlimited))
            assert any(b"Cannot write snapshots" in line for line in process.stderr)
            goes_on(settings, sent)
            psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
            wait_until(lambda: max(row.snapshot_age_seconds for row in standings(settings)) < 3)
        process.kill()
    with agents(settings):
        assert_promise_kept(settings, sent)


@pytest.mark.parametrize("change", ["settings", "settings and lost state", "version"])
def test_after_a_crash_and_a_change_the_announced_assignments_win(settings, change, tmp_path):
    produce(settings, SAMPLE[:70])
    with agents(settings) as process:
        before = events_after(settings, 70)
        process.kill()
    command = [sys.executable, "-c", NEWER_VERSION]
    if change != "version":
        command = [sys.executable, "-m", "storywire"]
        settings = settings.replace(particles=3, topics=9, concentration=0.1, epoch_hours=5)
    if "lost" in change:
        shutil.rmtree(settings.state)
    edits = [article | {"url": f"https://example.org/{article['id']}"} for article in SAMPLE[:70]]
    produce(settings, edits + SAMPLE[70:])
    log = tmp_path / "log"
    with log.open("w") as errors, child([*command, "run", *flags(settings)], stderr=errors):
        events = events_after(settings, len(SAMPLE))
    assert ("Adopting those announced" in log.read_text()) == (change != "settings")
    assert events[: len(before)] == before
    assert compact(read(settings, "assignments", kind=Assignment)) == apply_events(events)[0]
    assert sum(event.type == "article.assigned" for event in events) == len(SAMPLE)
    story_of = {}
    for event in events:  # each move is from where subscribers had the article
        if event.type == "article.moved":
            assert event.from_story_id == story_of[event.article_id]
        if event.type in ("article.assigned", "article.moved"):
            story_of[event.article_id] = event.story_id
        if event.merged_into:
            story_of |= {a: event.merged_into for a, s in story_of.items() if s == event.story_id}
