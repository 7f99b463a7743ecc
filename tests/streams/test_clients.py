import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

from storywire import Article, ArticleError, Publisher, StorywireError, subscribe
from storywire.streams.broker import local_broker
from storywire.streams.layout import lay_out
from tests.kafka import agents, events_after, read
from tests.news import SAMPLE


def test_a_publisher_keys_by_desk_and_id_and_refuses_what_is_no_article(settings):
    with Publisher(settings=settings) as publisher:
        made_up = publisher.publish(Article(title="Flood", desk="local", metadata={"x": 1}))
        publisher.withdraw("7")
        with pytest.raises(ArticleError, match="neither"):
            publisher.publish({"id": "8"})
    assert read(settings, "articles") == [
        (f"local/{made_up}".encode(), {"title": "Flood", "desk": "local", "x": 1}),
        (b"default/7", None),
    ]


def test_a_publisher_reports_what_kafka_did_not_take(tmp_path, monkeypatch):
    monkeypatch.setattr("storywire.streams.publisher._DELIVERY_SECONDS", 1)
    with local_broker(tmp_path) as kafka:
        publisher = Publisher(kafka.address)
    publisher.publish(SAMPLE[0])
    with pytest.raises(StorywireError, match="did not take 1 records, first default/sample-001"):
        publisher.flush()


def test_a_subscriber_starts_at_the_beginning_or_now_and_filters(settings):
    def assigned(events):
        return [event.article_id for event in events if event.type == "article.assigned"]

    with agents(settings), Publisher(settings=settings) as publisher:
        publisher.publish(SAMPLE[0])
        events_after(settings, 1)
        from_now = subscribe(settings=settings, start="now", idle_timeout=4)
        publisher.publish(SAMPLE[1] | {"desk": "ports"})
        events_after(settings, 2)
    assert assigned(from_now) == ["sample-002"]
    assert assigned(subscribe(settings=settings, idle_timeout=4)) == ["sample-001", "sample-002"]
    assert assigned(subscribe(settings=settings, desk="ports", idle_timeout=4)) == ["sample-002"]


@pytest.mark.parametrize(("days", "milliseconds"), [(0, "-1"), (2, "172800000")])
def test_every_topic_is_under_the_prefix_with_its_own_retention(settings, days, milliseconds):
    topics = lay_out(settings.replace(retention_days=days)).partitions
    admin = AdminClient({"bootstrap.servers": settings.broker})
    for topic in topics:
        resource = ConfigResource("topic", f"{settings.prefix}.{topic}")
        config = admin.describe_configs([resource])[resource].result()
        compacted = (
            topic in ("documents", "assignments", "stories", "topics") or "progress" in topic
        )
        assert config["cleanup.policy"].value == ("compact" if compacted else "delete")
        assert config["retention.ms"].value == ("-1" if compacted else milliseconds)
        assert not config["retention.ms"].is_default
