"""Reading topics that the user already has, and reprocessing under another prefix."""

import json
import time

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from storywire import Tracker, subscribe
from storywire.streams.logs import Logs
from tests.kafka import agents, events_after, flags, produce, read, storywire
from tests.news import SAMPLE
from tests.views import story_ids

FIELD_MAP = {
    "id": "meta.uid",
    "published_at": "meta.dates.0",
    "title": "payload.head",
    "text": "payload.body.plain",
    "source": "meta.outlet",
}


def wrapped(article):
    meta = {"uid": article["id"], "dates": [article["published_at"]], "outlet": article["source"]}
    payload = {"head": article["title"], "body": {"plain": article["text"]}}
    return json.dumps({"id": "the envelope's", "meta": meta, "payload": payload})


@pytest.fixture
def company(settings):
    """A topic with the first 60 samples, the last 20 stamped a day later than the others."""
    name, config = f"company-{settings.prefix}", {"bootstrap.servers": settings.broker}
    admin, producer = AdminClient(config), Producer(config)
    admin.create_topics([NewTopic(name, 1)])[name].result()

    def send(articles, stamp=0):
        for article in articles:
            producer.produce(name, wrapped(article), timestamp=int(stamp * 1000))
        assert producer.flush(30) == 0

    send(SAMPLE[:40], time.time() - 86400)
    send(SAMPLE[40:60])
    return settings.replace(input_topics=[name], field_map=FIELD_MAP), send


@pytest.mark.parametrize(("start", "first"), [("beginning", 0), ("an hour ago", 40), ("now", 60)])
def test_a_topic_is_read_from_the_chosen_start_through_the_field_map(company, start, first):
    settings, send = company
    settings = settings.replace(start_from=str(time.time() - 3600) if first == 40 else start)
    with agents(settings, "entities"):
        read(settings, "internal.progress.entities", lambda rows: len(dict(rows)) == 2)
    send(SAMPLE[60:])  # a restart does not move the start
    with agents(settings):
        events = events_after(settings, len(SAMPLE) - first)
    assert story_ids(events) == story_ids(Tracker().add_many(SAMPLE[first:]))
    with Logs(settings) as logs:
        assert logs.range_of(settings.input_topics[0], 0) == (0, len(SAMPLE))


def test_a_topic_that_is_misread_stops_the_agent_and_is_read_once_that_is_mended(company):
    settings, _ = company
    result = storywire("run", *flags(settings.replace(field_map={"title": "payload.title"})))
    assert result.returncode == 1
    assert "60 of the first 60 records" in result.stderr
    assert "neither a title nor a text. Check field_map" in result.stderr
    with agents(settings):
        events_after(settings, 60)
    assert not read(settings, "rejected")
    changed = storywire("run", *flags(settings.replace(input_topics=[])))
    assert "input_topics has changed" in changed.stderr
    assert (
        "There is no topic absent"
        in storywire("run", *flags(settings.replace(input_topics=["absent"]))).stderr
    )


def test_reprocessing_under_a_new_prefix_runs_beside_the_live_one_and_names_its_run(settings):
    again = settings.replace(
        prefix=f"{settings.prefix}-v2", input_topics=[f"{settings.prefix}.articles"], granularity=-1
    )
    produce(settings, SAMPLE[:60])
    with agents(settings):
        events_after(settings, 60)
    with agents(settings), agents(again):
        events_after(again, 60)
        produce(settings, SAMPLE[60:])
        live, redone = (story_ids(events_after(one, len(SAMPLE))) for one in (settings, again))
    assert live == story_ids(Tracker().add_many(SAMPLE))
    assert redone == story_ids(Tracker(granularity=-1).add_many(SAMPLE))
    runs = [
        {
            row["run"]
            for topic in ("events", "assignments", "stories", "documents")
            for _, row in read(one, topic)
        }
        for one in (settings, again)
    ]
    assert [len(run) for run in runs] == [1, 1]
    assert runs[0] != runs[1] == {next(subscribe(settings=again)).run}
