"""A stage that replayed under other settings takes over what was announced."""

import random

import pytest

from storywire import Settings
from storywire.evaluation.replay import read_entities
from storywire.records.article import encode_article
from storywire.records.internal import Announced, Input, Pause, Withdrawal
from storywire.records.public import Event, Redirect
from storywire.stages.storylines import StorylineStage
from storywire.stages.topics import TopicStage
from tests.news import Newsroom
from tests.views import apply_events, compact

OTHERS = [
    {"concentration": 1e3},
    {"concentration": 1e-9, "particles": 2},
    {"horizon_articles": 100},
    {"word_weight": 0},
]


def mixed_stream(seed):
    chance, articles = random.Random(seed), Newsroom(seed).stream(500, 60, hours=400)
    for place in chance.sample(range(1, 500), 80):  # reprints and edits
        key = chance.choice(["id", "text"])
        articles[place] |= {key: articles[place - 1][key]}
    read = read_entities(
        [Input(None, encode_article(one), 0) for one in articles], Settings().model
    )
    outputs = TopicStage.start(Settings().model).process([output.value for output in read])
    return [output.value for output in outputs if output.topic == "internal.mixtures"]


def table(outputs, topic):
    return [(*key.decode().split("/"), value) for name, key, value in outputs if name == topic]


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("seed", range(len(OTHERS)))
def test_subscribers_see_one_sound_history_across_an_adoption(seed, swapped):
    stream = mixed_stream(seed)
    both = [Settings().model, Settings(**OTHERS[seed]).model]
    old, new = map(StorylineStage.start, reversed(both) if swapped else both)
    outputs = old.process(stream[:300])
    new.process(stream[:300])
    assert new.announced != old.announced
    view = Announced(old.announced, table(outputs, "assignments"), table(outputs, "stories"))
    adopted = new.adopt(view)
    assert {output.value.type for output in adopted if output.topic == "events"} <= {"story.closed"}

    desk, announced = (
        new.state.desks["default"],
        compact(one[1:] for one in outputs if one.topic == "assignments"),
    )
    assert len(desk.articles) > 50
    for name, member in desk.articles.items():
        assert desk.texts[member.serial].story_id == announced[f"default/{name}"].story_id
    new = StorylineStage.load(new.save())
    withdrawals = [Withdrawal("default", name) for name in list(desk.articles)[::9]]
    outputs += adopted + new.process(
        [*withdrawals, *stream[300:], Pause({"default": stream[-1].now})]
    )
    assignments, stories = apply_events(
        one.value for one in outputs if isinstance(one.value, Event)
    )
    assert stories == compact(output[1:] for output in outputs if output.topic == "stories")
    still_open = {
        story.story_id
        for story in stories.values()
        if not isinstance(story, Redirect) and story.status != "closed"
    }
    desk = new.state.desks["default"]
    assert still_open == set(desk.stories)
    for name, member in desk.articles.items():
        assert desk.texts[member.serial].story_id == assignments[f"default/{name}"].story_id
