"""What subscribers see as stories begin, sleep, change and are corrected."""

from collections import Counter
from datetime import timedelta

import pytest

from storywire import Tracker
from storywire.records.dates import parse_date
from tests.news import SAMPLE, Newsroom, corpus
from tests.views import apply_events, story_ids

# Where one made-up story is the whole stream, its words would soon be no surprise at all.
LASTING_WORDS = {"language_share": 0.4}


@pytest.fixture
def newsroom():
    return Newsroom()


def types_of(events, story_id=None):
    return [event.type for event in events if story_id in (None, event.story_id)]


def test_the_first_article_creates_a_story_and_the_second_says_why_it_joined():
    tracker = Tracker()
    assert types_of(tracker.add(SAMPLE[0])) == ["story.created", "article.assigned"]
    joined = tracker.add(SAMPLE[2])[0]
    assert (joined.type, joined.story_id) == ("article.assigned", "default-1")
    assert "Marlow Cross" in joined.why.entities
    assert "residents" in [word.lower() for word in joined.why.words]
    assert 0.5 < joined.confidence < 1


def test_a_story_goes_dormant_and_revives_under_its_id(newsroom):
    tracker = Tracker()
    events = tracker.add_many(newsroom.article("flood", hour) for hour in range(5))
    events += tracker.add_many(newsroom.article("other", 24 * day) for day in range(1, 21))
    events += tracker.add(newsroom.article("flood", 24 * 20))
    life = [kind for kind in types_of(events, "default-1") if kind != "story.updated"]
    assert life[-3:] == ["story.dormant", "article.assigned", "story.revived"]


def test_a_wrongly_dated_article_joins_its_story_and_ends_none(newsroom):
    tracker = Tracker()
    events = tracker.add_many(newsroom.stream(40, 3, hours=10))
    wrong = newsroom.article("s0", published_at="2062-03-02T10:00:00Z")
    events += tracker.add_many([wrong, newsroom.article("s0", 11, id="next")]) + tracker.flush()
    assert tracker.story_of(wrong["id"]) == tracker.story_of("next")
    assert {"story.dormant", "story.closed"}.isdisjoint(types_of(events))
    assert {story.last_published_at.year for story in tracker.stories()} == {2026}


@pytest.mark.parametrize("year", [1970, 2062])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_wrong_date_among_the_first_ends_no_story(year, place):
    articles = SAMPLE[:30]
    articles[place] = articles[place] | {"published_at": f"{year}-03-02"}
    events = Tracker().add_many(articles)
    assert "story.closed" not in types_of(events)
    assert events[-1].time.year == 2026


def test_stories_go_on_after_a_weeks_pause():
    tracker = Tracker()
    before = story_ids(tracker.add_many(SAMPLE[:70]))
    after = [
        article | {"published_at": parse_date(article["published_at"]) + timedelta(days=7)}
        for article in SAMPLE[70:]
    ]
    assert {"story.closed", "story.created"}.isdisjoint(types_of(tracker.add_many(after)))
    assert {tracker.story_of(article["id"]) for article in after} <= set(before.values())


def test_late_articles_join_their_story_without_waking_it_or_training_topics(newsroom):
    tracker = Tracker()
    tracker.add_many(newsroom.article("flood", hour) for hour in range(3))
    tracker.add_many(newsroom.article("other", 24 * day) for day in range(1, 15))
    lda = tracker._topics.state.desks["default"].lda
    tokens = lda.open_tokens
    events = tracker.add_many(newsroom.article("flood", 4) for _ in range(15))
    assert {event.story_id for event in events} == {"default-1"}
    assert set(types_of(events)) == {"article.assigned", "story.updated"}
    assert lda.open_tokens == tokens


def test_updates_are_coalesced(newsroom):
    tracker = Tracker()
    events = tracker.add_many(newsroom.article("flood") for _ in range(100)) + tracker.flush()
    assert types_of(events).count("story.updated") < 15
    assert apply_events(events)[1]["default/default-1"].articles == 100
    assert len({event.story.headline for event in events if event.story}) <= 3


def test_reprints_join_the_original_are_marked_and_count_once(newsroom):
    tracker, original = Tracker(), newsroom.article("flood", words=100)
    tracker.add_many([original, newsroom.article("flood", words=100)])
    edited = original["text"].split()
    edited[40] = "reportedly"
    copy = original | {"id": "copy", "source": "other", "text": "LONDON " + " ".join(edited)}
    assigned = tracker.add(copy)[0]
    assert (assigned.story_id, assigned.reprint_of) == ("default-1", original["id"])
    story = tracker.stories()[0]
    assert (story.articles, story.originals, story.sources) == (3, 2, 3)


def test_a_repeat_changes_nothing_even_with_other_metadata(newsroom):
    tracker, article = Tracker(), newsroom.article("flood")
    tracker.add(article)
    assert tracker.add(article | {"fetched": "again"}) == []


def test_a_small_edit_keeps_the_story_and_rewrites_its_headline(newsroom):
    tracker, article = Tracker(), newsroom.article("flood")
    tracker.add(article)
    events = tracker.add(article | {"title": "Corrected"})
    assert types_of(events) == ["article.updated", "story.updated"]
    story = events[-1].story
    assert (story.story_id, story.headline, story.articles, story.originals) == (
        "default-1",
        "Corrected",
        1,
        1,
    )
    assert events[0].reprint_of is None


def test_an_original_stays_one_however_often_it_is_edited(newsroom):
    tracker, article = Tracker(), newsroom.article("flood")
    tracker.add_many([article, article | {"id": "copy"}])
    for version in ("second", "third"):
        assert tracker.add(article | {"text": f"{article['text']} {version}"})[0].reprint_of is None


def test_a_story_with_forgotten_articles_closes_when_its_last_is_withdrawn(newsroom):
    tracker = Tracker(horizon_days=3)
    events = tracker.add(newsroom.article("flood"))
    events += tracker.add_many(newsroom.article("fire", 48) for _ in range(5))
    events += tracker.add(newsroom.article("flood", 48, id="last"))
    events += tracker.add_many(newsroom.article("fire", 80) for _ in range(5))
    story = apply_events(events + tracker.withdraw("last"))[1]["default/default-1"]
    assert (story.status, story.articles, story.headline) == ("closed", 1, "")


def test_an_edit_replaces_the_old_evidence(newsroom):
    tracker = Tracker()
    tracker.add_many([newsroom.article("flood", id="x"), newsroom.article("fire", id="y")])
    events = tracker.add(newsroom.article("fire", id="x"))
    assert tracker.story_of("x") == tracker.story_of("y")
    assert {"article.updated", "article.moved", "story.closed"} <= set(types_of(events))
    assert "story.created" in types_of(tracker.add(newsroom.article("flood")))


def test_a_withdrawal_rewrites_the_headline_and_the_last_one_removes_the_story(newsroom):
    tracker = Tracker()
    first, second = newsroom.article("flood"), newsroom.article("flood")
    events = tracker.add_many([first, second]) + tracker.withdraw(first["id"])
    assert apply_events(events)[1]["default/default-1"].headline == second["title"]
    assert apply_events(events + tracker.withdraw(second["id"])) == ({}, {})
    assert "story.created" in types_of(tracker.add(first))


def test_two_stories_that_turn_out_to_be_one_merge_and_the_smaller_id_resolves(newsroom):
    tracker = Tracker(**LASTING_WORDS)
    events = tracker.add_many(newsroom.article(name) for name in ["quake"] * 5 + ["wave"] * 2)
    assert len(set(story_ids(events).values())) == 2
    events += tracker.add_many(newsroom.article(("quake", "wave"), words=120) for _ in range(60))
    at = types_of(events).index("story.merged")
    sizes = Counter(story_ids(events[:at]).values())
    absorbed, survivor = events[at].story_id, events[at].merged_into
    assert sizes[survivor] >= sizes[absorbed] > 1
    assert set(story_ids(events).values()) == {survivor}
    assert apply_events(events)[1][f"default/{absorbed}"].merged_into == survivor


def test_a_small_story_breaks_away_from_a_large_one_that_swallowed_it(newsroom):
    tracker = Tracker(**LASTING_WORDS)
    tracker.add_many(newsroom.article("war") for _ in range(400))
    small = [newsroom.article(("war", "ceasefire", "ceasefire", "ceasefire")) for _ in range(3)]
    events = tracker.add(small[0])
    assert events[0].story_id == "default-1"
    events += tracker.add_many([newsroom.article("war") for _ in range(40)] + small[1:])
    assert types_of(events).count("story.split") == 1
    large, second, *_ = tracker.stories()
    assert (large.story_id, second.articles) == ("default-1", 3)
    assert {tracker.story_of(article["id"]) for article in small} == {second.story_id}


def test_a_round_up_does_not_weld_two_stories_together(newsroom):
    articles = [newsroom.article(name) for name in ["flood", "fire"] * 6]
    articles.append(newsroom.article(("flood", "fire"), words=120))
    articles += [newsroom.article(name) for name in ["flood", "fire"] * 6]
    tracker = Tracker()
    events = tracker.add_many(articles)
    assert "story.merged" not in types_of(events)
    assert sorted(story.articles for story in tracker.stories()) == [12, 13]
    assert tracker.stories()[0].related == [tracker.stories()[1].story_id]


def test_look_alike_events_are_split_apart(newsroom):
    articles = [
        newsroom.article(("heist", city), words=200) for city in ["paris"] * 8 + ["cannes"] * 6
    ]
    tracker = Tracker(**LASTING_WORDS)
    events = tracker.add_many(articles)
    split = next(event for event in events if event.type == "story.split")
    assert (split.from_story_id, split.story_id) == ("default-1", "default-2")
    assert list(story_ids(events).values()) == ["default-1"] * 8 + ["default-2"] * 6


def test_a_jump_in_coverage_surges_once_and_steady_coverage_does_not(newsroom):
    tracker = Tracker()
    steady = [
        newsroom.article("steady" if hour % 2 else f"one-off {hour}", hour) for hour in range(120)
    ]
    tracker.add_many(steady[:24])
    assert "story.surging" not in types_of(tracker.add_many(steady[24:]))
    burst = tracker.add_many(newsroom.article("quake", 120 + index / 10) for index in range(30))
    assert types_of(burst).count("story.surging") == 1


def test_a_flood_from_one_source_neither_tops_the_list_nor_harms_other_stories(newsroom):
    news = newsroom.stream(150, 6, hours=10)
    mixed = []
    for index, article in enumerate(news):
        spam = (newsroom.article("casino", index / 15, source="spam") for _ in range(10))
        mixed += [article, *spam]
    tracker = Tracker()
    events = tracker.add_many(mixed)
    flood = {tracker.story_of(article["id"]) for article in mixed if article["source"] == "spam"}
    assert flood.isdisjoint(story.story_id for story in tracker.stories()[:6])
    assert flood.isdisjoint(event.story_id for event in events if event.type == "story.surging")
    assert len({(article["story"], tracker.story_of(article["id"])) for article in news}) == 6


def test_granularity_goes_from_events_to_storylines():
    articles = corpus("world")[:2000]
    found = [
        story_ids(Tracker(granularity=g).add_many(articles)) for g in ("event", 0, "storyline")
    ]
    largest = [max(Counter(stories.values()).values()) for stories in found]
    counts = [len(set(stories.values())) for stories in found]
    assert counts[0] > counts[1]
    assert largest[0] < largest[2]
