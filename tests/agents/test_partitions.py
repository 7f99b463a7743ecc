"""Several input partitions and entity agents, on a real broker."""

from datetime import UTC, datetime

import msgspec

from storywire import Publisher, Tracker
from storywire.agents.pacing import lead_of
from storywire.agents.roster import AGENTS
from storywire.evaluation.metrics import score
from storywire.records.internal import Input
from storywire.stages.topics import TopicStage
from storywire.streams.layout import lay_out
from storywire.streams.logs import Logs
from tests.kafka import agents, events_after, flags, produce, read, storywire
from tests.news import Newsroom, corpus
from tests.views import story_ids


def assigned(events):
    return [event.article_id for event in events if event.type == "article.assigned"]


def test_an_archive_over_six_partitions_and_two_agents_gets_the_stories_of_track(settings):
    settings, articles = settings.replace(partitions=6), corpus("incidents")
    with agents(settings), agents(settings, "entities"), Publisher(settings=settings) as publisher:
        for article in articles:
            publisher.publish(article)
        publisher.flush()
        events = events_after(settings, len(articles))
    ours, tracked = (
        score([one["story"] for one in articles], [found[one["id"]] for one in articles]).f1
        for found in map(story_ids, (events, Tracker().add_many(articles)))
    )
    assert abs(ours - tracked) < 0.01


def test_a_partition_that_runs_ahead_is_paused_and_the_merge_restores_the_order(settings):
    settings = settings.replace(partitions=3)
    articles = Newsroom().stream(4500, 100, hours=4500)
    for partition, part in enumerate((articles[3000:], articles[1500:3000], articles[:1500])):
        produce(settings, part, partition=partition)
    with agents(settings):
        assert assigned(events_after(settings, 4500)) == [article["id"] for article in articles]
    most_held = 0
    with Logs(settings) as logs:
        for number in range(3):
            stage = TopicStage.start(settings.model)
            for message in logs.records(f"{settings.prefix}.internal.entities", number):
                list(stage._in_order([AGENTS["topics"].decode(Input(None, message.value(), 0))]))
                most_held = max(most_held, stage.state.merge.held)
    assert 0 < most_held <= 3 * 1.5 * lead_of(3)


def test_publish_keeps_an_archive_from_queueing_ahead_of_live_news(settings, tmp_path):
    newsroom, path = Newsroom(), tmp_path / "archive.jsonl"
    path.write_bytes(b"\n".join(map(msgspec.json.encode, newsroom.stream(3000, 100))))
    lay_out(settings)
    with agents(settings):
        produce(settings, [newsroom.article("live", published_at=datetime.now(UTC).isoformat())])
        events_after(settings, 1)
        produce(settings, [newsroom.article("old", desk="other")])  # the last event is not live
        events_after(settings, 2)
        result = storywire("publish", path, *flags(settings))
        assert len(read(settings, "internal.entities")) >= 2500
    assert "--desk archive" in result.stderr

    apart = settings.replace(prefix=f"{settings.prefix}b")
    assert not storywire("publish", path, "--desk", "archive", *flags(apart)).stderr
    assert {row["desk"] for _, row in read(apart, "articles")} == {"archive"}
