"""The agents on a real broker."""

import base64
import json
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from storywire import Publisher, Tracker
from storywire.agents.run import create_topics
from storywire.evaluation.metrics import score
from storywire.records.public import Assignment
from storywire.streams.clients import new_consumer
from tests.kafka import PATIENCE, agents, events_after, flags, produce, read, storywire
from tests.news import SAMPLE, Newsroom, corpus, corpus_file
from tests.views import apply_events, compact, story_ids

NO_TICKS = ("--set", "idle_seconds=0")


def test_incidents_from_a_plain_producer_get_the_same_good_stories_as_from_track(
    settings, tmp_path
):
    articles = corpus("incidents")
    produce(settings, articles)
    with agents(settings):
        storywire("track", corpus_file("incidents"), "--assignments", tmp_path / "out", check=True)
        events_after(settings, len(articles))
    found = {row["article_id"]: row["story_id"] for _, row in read(settings, "assignments")}
    tracked = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert found == {row["article_id"]: row["story_id"] for row in tracked}
    assert (
        score([one["story"] for one in articles], [found[one["id"]] for one in articles]).f1 >= 0.88
    )


def test_agents_in_separate_processes_go_on_after_a_restart_with_the_same_events(settings):
    for part, total in ((SAMPLE[:70], 70), (SAMPLE[70:], len(SAMPLE))):
        produce(settings, part)
        with ExitStack() as exits:
            names = ("entities", "topics", "storylines")
            processes = [exits.enter_context(agents(settings, name, *NO_TICKS)) for name in names]
            events = events_after(settings, total)
        assert [process.returncode for process in processes] == [0, 0, 0]
    assert events == Tracker().add_many(SAMPLE)
    assert compact(read(settings, "assignments", kind=Assignment)) == apply_events(events)[0]
    assert len(list(Path(settings.state).rglob("storylines-0/*.snapshot"))) == 2


def test_agents_killed_in_the_middle_lose_nothing_and_repeat_nothing(settings):
    articles = Newsroom().stream(1500, 60)
    often = ("--set", "snapshot_seconds=0.1", *NO_TICKS)
    for start in (0, 500):
        produce(settings, articles[start : start + 500])
        with agents(settings, *often) as process:
            events_after(settings, start + 50)
            process.kill()
    produce(settings, articles[1000:])
    with agents(settings, *often):
        assert events_after(settings, len(articles)) == Tracker().add_many(articles)


def test_a_frozen_agent_is_replaced_and_writes_nothing_when_it_thaws(settings):
    produce(settings, SAMPLE[:40])
    with agents(settings, *NO_TICKS) as frozen:
        events_after(settings, 40)
        frozen.send_signal(signal.SIGSTOP)
        produce(settings, SAMPLE[40:80])
        with agents(settings, *NO_TICKS):
            events_after(settings, 80)
            frozen.send_signal(signal.SIGCONT)
            produce(settings, SAMPLE[80:100])
            events_after(settings, 100)
        produce(settings, SAMPLE[100:])
        assert events_after(settings, len(SAMPLE)) == Tracker().add_many(SAMPLE)


def test_damaged_snapshots_are_passed_over_and_the_log_is_replayed(settings):
    produce(settings, SAMPLE[:70])
    with agents(settings, *NO_TICKS):
        events_after(settings, 70)
    for path in Path(settings.state).rglob("*.snapshot"):
        path.write_bytes(path.read_bytes()[:-5])
    produce(settings, SAMPLE[70:])
    with agents(settings, *NO_TICKS):
        assert events_after(settings, len(SAMPLE)) == Tracker().add_many(SAMPLE)


def test_a_lost_state_folder_is_written_again_once_the_log_is_replayed(settings):
    produce(settings, SAMPLE[:20])
    with agents(settings, "entities", *NO_TICKS):
        read(settings, "internal.entities", lambda records: len(records) == 20)
    shutil.rmtree(settings.state)
    commits = len(read(settings, "internal.progress.entities"))
    with agents(settings, "entities", *NO_TICKS):
        read(settings, "internal.progress.entities", lambda records: len(records) > commits)
    assert [path.name[:20] for path in Path(settings.state).rglob("*.snapshot")] == [f"{20:020}"]
    assert len(read(settings, "internal.entities")) == 20


def test_a_crash_and_then_other_settings_keep_what_was_announced(settings):
    produce(settings, SAMPLE[:70])
    with agents(settings) as process:
        before = events_after(settings, 70)
        process.kill()
    produce(settings, SAMPLE[70:])
    with agents(settings, "--set", "particles=3", "--set", "topics=9", "--granularity", "0.3"):
        events = events_after(settings, len(SAMPLE))
    assert events[: len(before)] == before
    found = story_ids(events)
    assert score([one["story"] for one in SAMPLE], [found[one["id"]] for one in SAMPLE]).f1 > 0.9


def test_without_state_or_log_the_agents_refuse_to_start_from_nothing(settings):
    produce(settings, SAMPLE[:20])
    with agents(settings):
        events_after(settings, 20)
    admin = AdminClient({"bootstrap.servers": settings.broker})
    for done in admin.delete_records(
        [TopicPartition(f"{settings.prefix}.articles", 0, 10)]
    ).values():
        done.result()
    result = storywire("run", *flags(settings), "--state", f"{settings.state}-lost")
    assert result.returncode == 1
    assert "needs " in result.stderr
    assert "Restore the state folder" in result.stderr


def test_a_changed_partition_count_is_refused(settings):
    create_topics(settings)
    admin = AdminClient({"bootstrap.servers": settings.broker})
    for done in admin.create_partitions([NewPartitions(f"{settings.prefix}.articles", 2)]).values():
        done.result()
    result = storywire("run", *flags(settings), "--state", settings.state)
    assert (result.returncode, "has 2 partitions, but had 1" in result.stderr) == (1, True)


def test_bad_records_are_rejected_with_their_bytes_and_the_stream_goes_on(settings):
    bad = [b"\xff\xfe", b"not json", b'{"id": "no text"}', None, b"x" * 7_000_000]
    produce(settings, [*bad, SAMPLE[0]], [b"k"] * 6, **{"message.max.bytes": 8_000_000})
    with agents(settings):
        assert events_after(settings, 1)[-1].article_id == SAMPLE[0]["id"]
    rejected = read(settings, "rejected")
    assert [(key, row["offset"], row["schema"]) for key, row in rejected] == [
        (b"k", n, 1) for n in range(5)
    ]
    assert [base64.b64decode(row["original"]) for _, row in rejected[:3]] == bad[:3]
    reasons = ["not UTF-8", "not valid JSON", "neither a title", "desk/id", "larger than"]
    assert all(reason in row["reason"] for reason, (_, row) in zip(reasons, rejected, strict=True))
    assert rejected[-1][1]["truncated"]


def test_every_codec_is_read_and_aborted_records_are_not(settings):
    for article, codec in zip(SAMPLE, ("gzip", "snappy", "lz4", "zstd"), strict=False):
        produce(settings, [article | {"padding": "x" * 2000}], **{"compression.type": codec})
    aborting = Producer({"bootstrap.servers": settings.broker, "transactional.id": settings.prefix})
    aborting.init_transactions()
    aborting.begin_transaction()
    aborting.produce(f"{settings.prefix}.articles", b'{"id": "aborted", "title": "Never"}')
    aborting.flush()
    aborting.abort_transaction()
    produce(settings, SAMPLE[4:5])
    with agents(settings):
        assert list(story_ids(events_after(settings, 5))) == [one["id"] for one in SAMPLE[:5]]


def test_a_withdrawal_tombstones_the_articles_keys(settings):
    with agents(settings), Publisher(settings=settings) as publisher:
        for article in SAMPLE[:3]:
            publisher.publish(article)
        publisher.withdraw(SAMPLE[0]["id"])
        publisher.flush()
        read(settings, "assignments", lambda records: any(value is None for _, value in records))
    left = {f"default/{article['id']}" for article in SAMPLE[1:3]}
    assert set(compact(read(settings, "documents"))) == left
    assert set(compact(read(settings, "assignments"))) == left
    assert SAMPLE[0]["title"] not in str(compact(read(settings, "stories")))


def test_desks_spread_over_partitions_and_each_keeps_its_order(settings):
    settings = settings.replace(partitions=3)
    articles = [article | {"desk": desk} for article in SAMPLE[:40] for desk in "abcd"]
    produce(settings, articles, [article["desk"].encode() for article in articles])
    full_read = ("--set", "full_read=true")  # each input partition would learn its own lexicon
    with agents(settings, *full_read), agents(settings, *full_read):
        events = events_after(settings, len(articles))
    assert apply_events(events)[0] == apply_events(Tracker(full_read=True).add_many(articles))[0]


def test_idle_time_brings_stories_up_to_date_but_a_paused_backfill_ends_none(settings):
    newsroom, week_ago = Newsroom(), datetime.now(UTC) - timedelta(days=7)
    produce(
        settings, [newsroom.article("flood", published_at=week_ago.isoformat()) for _ in range(7)]
    )
    with agents(settings, "--set", "idle_seconds=0.1"):
        read(settings, "stories", lambda records: records and records[-1][1]["articles"] == 7)
        time.sleep(2)
    assert read(settings, "stories")[-1][1]["status"] == "active"


def test_output_timestamps_are_not_publication_times(settings):
    produce(settings, [SAMPLE[0] | {"published_at": "2001-01-01"}])
    with agents(settings):
        events_after(settings, 1)
    consumer = new_consumer(settings, {})
    consumer.assign([TopicPartition(f"{settings.prefix}.events", 0, 0)])
    assert consumer.poll(30).timestamp()[1] / 1000 == pytest.approx(time.time(), abs=PATIENCE)
    consumer.close()


def test_a_failing_stage_ends_the_process_and_commits_nothing(settings):
    create_topics(settings)
    producer = Producer({"bootstrap.servers": settings.broker})
    producer.produce(f"{settings.prefix}.internal.entities", b"not from the entity agent")
    producer.flush()
    with agents(settings, "topics", stderr=subprocess.DEVNULL) as process:
        assert process.wait(PATIENCE) == 1
    assert {row["next_offset"] for _, row in read(settings, "internal.progress.topics")} == {0}


def test_an_agent_listens_on_no_port(settings):
    produce(settings, SAMPLE[:1])
    with agents(settings) as process:
        events_after(settings, 1)
        states = {connection.status for connection in psutil.Process(process.pid).net_connections()}
    assert "ESTABLISHED" in states
    assert "LISTEN" not in states
