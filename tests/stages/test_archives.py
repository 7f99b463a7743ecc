"""An old archive that arrives on a live desk."""

import pytest

from storywire import Tracker
from tests.news import Newsroom
from tests.views import apply_events


@pytest.mark.parametrize("days_old", [40, 4000])
def test_an_archive_larger_than_the_horizon_leaves_the_live_stories_as_they_were(
    days_old, tmp_path
):
    newsroom, tracker = Newsroom(), Tracker(horizon_articles=400)
    before, after = ([newsroom.article(f"s{n % 10}", hour) for n in range(50)] for hour in (0, 1))
    archive = [newsroom.article(f"old{n // 20}", n / 10 - 24 * days_old) for n in range(1000)]
    events = tracker.add_many(before + archive[:950])
    tracker.save(tmp_path / "state")
    tracker = Tracker.load(tmp_path / "state")
    events += tracker.add_many(archive[950:] + after)

    live = [tracker.story_of(article["id"]) for article in before + after]
    assert live == [f"default-{n % 10 + 1}" for n in range(100)]
    assert not any(
        one.type in ("story.dormant", "story.closed") and one.story_id in live for one in events
    )
    assert len({tracker.story_of(article["id"]) for article in archive[-20:]}) == 1

    events += tracker.add(archive[-1] | {"title": "Edited"}) + tracker.withdraw(archive[-2]["id"])
    assignments, stories = apply_events(events + tracker.flush())
    assert len(assignments) == 1099
    assert stories[f"default/{tracker.story_of(archive[-1]['id'])}"].articles == 19
