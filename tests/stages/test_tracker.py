import random
from collections import Counter

import msgspec
import pytest

from storywire import ArticleError, Tracker
from storywire.errors import SnapshotError, StorywireError
from storywire.evaluation.metrics import score
from storywire.records.internal import Input, Pause
from storywire.records.public import Document, Event, Story, Topic
from storywire.settings import Settings
from storywire.stages.base import batched
from storywire.stages.storylines import StorylineStage
from storywire.stages.topics import TopicStage
from tests.news import SAMPLE, Newsroom, corpus
from tests.views import apply_events, compact, story_ids


def inputs_of(articles):
    return [Input(None, msgspec.json.encode(article), 0.0) for article in articles]


def f1(articles, events):
    found = story_ids(events)
    return score([one["story"] for one in articles], [found[one["id"]] for one in articles]).f1


def test_planted_stories_are_recovered():
    articles = Newsroom().stream(600, 25)
    assert f1(articles, Tracker().add_many(articles)) > 0.98


def test_the_samples_stories_are_found():
    assert f1(SAMPLE, Tracker().add_many(SAMPLE)) > 0.95


def test_labels_and_other_metadata_have_no_influence():
    stripped = [{**article, "story": "all the same", "extra": [1]} for article in SAMPLE]
    assert Tracker().add_many(stripped) == Tracker().add_many(SAMPLE)


def test_every_article_gets_a_mixture_at_once_and_topics_are_published():
    outputs = Tracker(slice_tokens=4000, topics=12).process(inputs_of(SAMPLE))
    mixtures = [value.topics for _, _, value in outputs if isinstance(value, Document)]
    assert len(mixtures) == len(SAMPLE)
    assert mixtures[0] == {}  # uninformative until the first fit
    assert all(0.8 < sum(mixture.values()) < 1.01 for mixture in mixtures[60:] if mixture)
    assert sum(map(bool, mixtures)) > 80
    topics = {value.topic_id: value for _, _, value in outputs if isinstance(value, Topic)}
    assert set(topics) == {f"default-t{number}" for number in range(12)}
    assert sum(topic.importance for topic in topics.values()) == pytest.approx(1, abs=0.01)


def test_slices_can_close_by_time():
    outputs = Tracker(slice_hours=72, topics=5).process(inputs_of(SAMPLE))
    assert sum(isinstance(value, Topic) for _, _, value in outputs) == 3 * 5


def turbulent(seed, count=500):
    """Related stories, with reprints, repeats, edits, withdrawals, late dates and two desks."""
    chance, newsroom, inputs, sent = random.Random(seed), Newsroom(seed), [], []
    for index in range(count):
        story = tuple(
            f"s{chance.randrange(8) + index // 60}" for _ in range(chance.choice([1, 1, 2]))
        )
        hour = index * 2 - chance.choice([0, 0, 0, 200])
        article = newsroom.article(
            story, hour, chance.choice([10, 24, 60]), desk=chance.choice("aab")
        )
        earlier, kind = chance.choice(sent[-80:] or [article]), chance.randrange(12)
        if kind == 0:
            inputs.append(Input(f"{earlier['desk']}/{earlier['id']}".encode(), None, 0.0))
            continue
        article = {
            1: earlier,
            2: earlier | {"id": article["id"], "source": "copier"},
            3: earlier | {"title": article["title"]},
            4: article | {"id": earlier["id"], "desk": earlier["desk"]},
        }.get(kind, article)
        sent.append(article)
        inputs += inputs_of([article])
    return inputs


def by_topic(outputs):
    topics = {}
    for topic, key, value in outputs:
        topics.setdefault(topic, []).append((key, msgspec.json.encode(value)))
    return topics


@pytest.mark.parametrize("seed", range(3))
def test_batch_sizes_and_snapshots_change_no_byte(seed, tmp_path):
    inputs, settings = turbulent(seed), Settings(slice_tokens=3000, horizon_articles=200)
    chance, tracker, outputs, start = random.Random(seed), Tracker(settings), [], 0
    while start < len(inputs):
        end = start + chance.choice([1, 7, 90])
        outputs += tracker.process(inputs[start:end])
        tracker.stories("a")
        tracker.save(tmp_path / "state")
        tracker, start = Tracker.load(tmp_path / "state"), end
    assert by_topic(outputs) == by_topic(Tracker(settings).process(inputs))


@pytest.mark.parametrize("seed", range(8))
def test_applying_the_events_gives_the_assignments_and_stories(seed):
    tracker = Tracker(seed=seed, particle_window=[4, 64][seed % 2])
    outputs = tracker.process(turbulent(seed))
    assignments, stories = apply_events(
        value for _, _, value in outputs if isinstance(value, Event)
    )
    assert assignments == compact((key, value) for t, key, value in outputs if t == "assignments")
    assert stories == compact((key, value) for topic, key, value in outputs if topic == "stories")

    events = [value for _, _, value in outputs if isinstance(value, Event)] + tracker.flush()
    stories = [story for story in apply_events(events)[1].values() if isinstance(story, Story)]
    sizes = Counter(assignment.story_id for assignment in assignments.values())
    assert {story.story_id: story.articles for story in stories} == sizes
    for story in stories:
        assert assignments[f"{story.desk}/{story.headline_article_id}"].story_id == story.story_id


def test_the_horizon_bounds_all_state_and_closes_stories(tmp_path):
    newsroom, tracker, events, sizes = Newsroom(), Tracker(horizon_articles=100), [], []
    for part in range(8):
        articles = [newsroom.article(f"{part}/{index % 20}", part) for index in range(100)]
        events += tracker.add_many(articles)
        desk = tracker._storylines.state.desks["default"]
        sizes.append((len(desk.articles), len(desk.model.memory.live)))
    assert set(sizes) == {(100, 256)}
    assert len(desk.stories) < 30
    assert sum(event.type == "story.closed" for event in events) >= 140
    assert tracker.story_of("a1") is None
    assert [event.type for event in tracker.withdraw("a1")] == ["article.withdrawn"]


def test_stories_close_by_age_and_a_repeat_then_counts_as_new():
    newsroom, tracker = Newsroom(), Tracker(horizon_days=5)
    old = [newsroom.article("old", hour) for hour in range(6)]
    tracker.add_many(old)
    assert tracker.add(old[0]) == []
    events = tracker.add_many(newsroom.article("new", 24 * day) for day in range(1, 12))
    assert [event.story_id for event in events if event.type == "story.closed"] == ["default-1"]
    assert "article.assigned" in [event.type for event in tracker.add(old[0])]


@pytest.mark.parametrize(
    "change",
    [
        {"particles": 3, "particle_window": 8},
        {"topics": 7},
        {"epoch_hours": 5, "window_epochs": 30},
    ],
    ids=str,
)
def test_changed_settings_keep_the_stories(change):
    articles = Newsroom().stream(300, 10)
    before, after = Settings(slice_tokens=2000).model, Settings(slice_tokens=2000, **change).model
    readings = [
        o.value for o in Tracker().process(inputs_of(articles)) if o.topic == "internal.entities"
    ]
    topics, storylines, events = TopicStage.start(before), StorylineStage.start(before), []
    for index, batch in enumerate(batched(readings)):
        if index == 2:
            topics.reconfigure(after)
            storylines.reconfigure(after)
        mixed = [o.value for o in topics.process(batch) if o.topic == "internal.mixtures"]
        events += [o.value for o in storylines.process(mixed) if o.topic == "events"]
    assert f1(articles, events) > 0.98


def test_pauses_change_no_assignment():
    tracker, desk, events = Tracker(), "default", []
    for article in SAMPLE:
        events += tracker.add(article)
        pause = Pause({desk: tracker._storylines.state.desks[desk].now})
        events += [o.value for o in tracker._storylines.process([pause]) if o.topic == "events"]
    assert story_ids(events) == story_ids(Tracker().add_many(SAMPLE))


def test_desks_are_independent_and_their_ids_differ():
    alone = story_ids(Tracker().add_many(article | {"desk": "a"} for article in SAMPLE))
    both = Tracker().add_many(article | {"desk": desk} for article in SAMPLE for desk in "ab")
    assert story_ids(event for event in both if event.desk == "a") == alone
    assert set(story_ids(event for event in both if event.desk == "b").values()).isdisjoint(
        alone.values()
    )


def test_endless_new_desks_are_refused():
    tracker = Tracker(max_desks=2)
    tracker.add_many({"title": "Flood", "desk": desk} for desk in "ab")
    with pytest.raises(ArticleError, match="max_desks"):
        tracker.add({"title": "Flood", "desk": "c"})


def test_a_bad_article_among_many_leaves_all_untracked():
    tracker = Tracker()
    with pytest.raises(ArticleError, match="neither"):
        tracker.add_many([*SAMPLE, {"id": "empty"}])
    assert tracker.stories() == []


@pytest.mark.parametrize(
    "text",
    [
        "the of and",
        "?!",
        "a " + "x" * 900_000,
        "a." * 400_000,
        "🙂" * 50,
        "ﷺ " * 24_000 + "met Barack Obama",
        "\0",
    ],
    ids=len,
)
def test_freakish_text_is_tracked_and_joins_no_real_story(text):
    tracker = Tracker()
    tracker.add_many([*SAMPLE[:5], {"id": "1", "text": text}, {"id": "2", "text": f"{text} ."}])
    freaks = {tracker.story_of("1"), tracker.story_of("2")}
    assert freaks.isdisjoint({None, *(tracker.story_of(article["id"]) for article in SAMPLE[:5])})


def test_a_damaged_or_newer_snapshot_is_refused(tmp_path):
    path = tmp_path / "state"
    tracker = Tracker()
    tracker.add_many(SAMPLE)
    tracker.save(path)
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]):
        path.write_bytes(damaged)
        with pytest.raises(SnapshotError):
            Tracker.load(path)
    path.write_bytes(whole[:9] + b"\x63\x00" + whole[11:])
    with pytest.raises(StorywireError, match="format 99"):
        Tracker.load(path)


@pytest.mark.parametrize(
    ("name", "peer"), [("snippets", 0.685), ("lookalikes", 0.873), ("world", 0.441)]
)
def test_real_news_is_tracked_better_than_by_the_tf_idf_peer(name, peer):
    articles = corpus(name)
    assert f1([one for one in articles if "story" in one], Tracker().add_many(articles)) > peer
