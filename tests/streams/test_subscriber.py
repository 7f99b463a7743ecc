import asyncio
import json
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import msgspec
import pytest
from confluent_kafka import Producer

from storywire import StorywireError, Tracker, subscribe, subscribe_async
from storywire.streams.filters import EventFilter
from storywire.streams.layout import lay_out
from tests.kafka import flags, storywire
from tests.news import SAMPLE, Newsroom


@pytest.fixture(scope="module")
def events():
    return Tracker(slice_tokens=2000).add_many(SAMPLE)


def announce(settings, events, stamp=0):
    lay_out(settings)
    producer = Producer({"bootstrap.servers": settings.broker})
    for event in events:
        value = msgspec.json.encode(event)
        producer.produce(f"{settings.prefix}.events", value, timestamp=int(stamp * 1000))
    assert producer.flush(30) == 0


def chosen(events, types=(), desk=None, entities=(), topics=(), stories=()):
    return list(filter(EventFilter(types, desk, entities, topics, stories).passes, events))


def test_a_subscriber_waits_for_the_leaders_of_a_topic_that_it_has_just_made(settings):
    assert list(subscribe(settings=settings, partitions=60, start="now", idle_timeout=0)) == []


def test_a_subscriber_starts_from_a_time(settings, events):
    announce(settings, events[:10], time.time() - 7200)
    announce(settings, events[10:20])
    hour_ago = datetime.fromtimestamp(time.time() - 3600, UTC)
    assert list(islice(subscribe(settings=settings, start=hour_ago), 10)) == events[10:20]
    options = "--json", "--from", hour_ago.isoformat(), "--story", "default-2", "--idle-timeout", 2
    lines = storywire("subscribe", *options, *flags(settings), check=True).stdout.splitlines()
    wanted = [event.sequence for event in events[10:20] if event.story_id == "default-2"]
    assert [json.loads(line)["sequence"] for line in lines] == wanted != []
    with pytest.raises(StorywireError, match="Start from 'beginning', 'now' or a time"):
        subscribe(settings=settings, start="lately")


def test_a_group_goes_on_from_the_first_event_that_it_had_not_finished_with(settings, events):
    announce(settings, events[:10])
    with closing(subscribe(settings=settings, group="a")) as first:
        assert list(islice(first, 4)) == events[:4]
    assert list(subscribe(settings=settings, group="a", idle_timeout=3)) == events[3:10]
    assert list(subscribe(settings=settings, group="b", start="now", idle_timeout=1)) == []
    announce(settings, events[10:12])
    for group in "ab":
        assert (
            list(subscribe(settings=settings, group=group, start="now", idle_timeout=3))
            == events[10:12]
        )


def test_the_async_form_gives_the_same_events_and_can_be_cancelled(settings, events):
    announce(settings, events)

    async def listen():
        heard = [one async for one in subscribe_async(settings=settings, idle_timeout=3)]
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(subscribe_async(settings=settings, start="now")), 1)
        return heard

    assert asyncio.run(listen()) == events


def test_entity_and_topic_filters_give_the_events_of_the_stories_that_list_them(events):
    record = max((one.story for one in events if one.story), key=lambda story: story.articles)
    own = [event for event in events if event.story_id == record.story_id]
    about = chosen(events, entities=record.entities[0].upper().split()[-1])
    assert [event for event in about if event.story_id == record.story_id] == own
    assert len(about) < len(events) / 2
    assert chosen(events, entities=record.entities[0][1:-1]) == []

    topic = next(topic for one in events if one.story for topic in one.story.topics)
    listing = [one for one in events if one.story and topic in one.story.topics]
    topical = chosen(events, topics=topic)
    assert [one for one in topical if one in listing] == listing
    assert {one.story_id for one in topical} == {one.story_id for one in listing}
    assert chosen(events, "story.dormant", topics=topic) == [
        e for e in topical if e.type == "story.dormant"
    ]


def test_a_story_filter_follows_a_merge():
    newsroom, tracker = Newsroom(), Tracker(language_share=0.4)
    events = tracker.add_many(newsroom.article(name) for name in ["quake"] * 5 + ["wave"] * 2)
    events += tracker.add_many(newsroom.article(("quake", "wave"), words=120) for _ in range(60))
    at = [event.type for event in events].index("story.merged")
    followed = chosen(events, stories=events[at].story_id)
    assert followed[-len(events[at:]) :] == events[at:]
    assert events[0] not in followed or events[0].story_id == events[at].story_id
