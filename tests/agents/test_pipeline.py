"""The agents on a real broker."""

import json
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from confluent_kafka import Producer, TopicPartition

from storywire import Publisher, Tracker
from storywire.evaluation.metrics import score
from storywire.records.public import Assignment
from storywire.streams.clients import new_consumer
from storywire.streams.layout import lay_out
from tests.kafka import PATIENCE, agents, events_after, produce, read, storywire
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
    lay_out(settings)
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
