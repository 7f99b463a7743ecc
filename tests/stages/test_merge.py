"""The merge of input partitions, on logs written by hand and by chance."""

import random

import pytest

from storywire.agents.pacing import Pacer, _leads
from storywire.records.article import Article
from storywire.records.dates import DAY, from_seconds
from storywire.records.internal import Output, Pace, Reading, Terms, Unmerged, Watermark, Withdrawal
from storywire.stages import snapshot
from storywire.stages.merge import Merge

WALL = 1.8e9
OLD = 1.3e9


def reading(name, time, desk="default"):
    article = Article(
        id=str(name), published_at=from_seconds(time), title="T", desk=desk, metadata={"n": 10**30}
    )
    return Reading(article, WALL, [], Terms(b"", "", b""))


def batch(merge, partition, records, caught_up, partitions=2):
    released = [out for record in records for out in merge.add(Unmerged(partition, record))]
    released += merge.advance(Watermark(partition, partitions, WALL, len(records), caught_up))
    return [one.article.id if isinstance(one, Reading) else "-" for one in released]


@pytest.mark.parametrize("seed", range(20))
def test_an_archive_comes_out_in_order_however_its_partitions_are_read(seed):
    chance, merge, count = random.Random(seed), Merge(), 5
    queues = [[] for _ in range(count)]
    for number in range(600):
        queue = chance.choices(queues, [8, 4, 2, 1, 0])[0]
        queue.append(reading(number, OLD + number * DAY, chance.choice("ab")))
    desk_of = {one.article.id: one.desk for queue in queues for one in queue}
    released = []
    while any(queues) or merge.held:
        partition, size = chance.randrange(count), chance.randrange(1, 80)
        records, queues[partition] = queues[partition][:size], queues[partition][size:]
        released += batch(merge, partition, records, not queues[partition], count)
        merge = snapshot.load(snapshot.dump(merge), Merge)
    for desk in "ab":
        assert [n for n in released if desk_of[n] == desk] == [
            n for n in sorted(desk_of, key=int) if desk_of[n] == desk
        ]


def test_live_news_does_not_wait_for_an_idle_partition_but_an_archive_does():
    merge = Merge()
    batch(merge, 1, [], True)
    assert batch(merge, 0, [reading("live", WALL - 3600)], True) == ["live"]
    assert batch(merge, 0, [reading("old", OLD)], True) == []
    assert batch(merge, 1, [], True) == ["old"]


def test_a_backlog_of_recent_news_waits_for_an_idle_partitions_next_word():
    merge = Merge()
    batch(merge, 1, [], True)
    assert batch(merge, 0, [reading("second", WALL - 60)], False) == []
    assert batch(merge, 1, [reading("first", WALL - 90)], True) == ["first", "second"]


def test_live_news_passes_an_archive_in_another_partition():
    merge = Merge()
    batch(merge, 2, [], True, 3)
    assert batch(merge, 1, [reading("old", OLD)], False, 3) == []
    assert batch(merge, 0, [reading("live", WALL)], True, 3) == ["live"]


def test_a_wrong_year_holds_up_nothing_and_a_withdrawal_stays_behind_its_article():
    merge = Merge()
    first = [reading("typo", 4e9), reading(1, OLD + 1), Withdrawal("default", "1")]
    batch(merge, 0, [*first, reading(3, OLD + 3)], False)
    assert batch(merge, 1, [reading(2, OLD + 2), reading(4, OLD + 4)], False) == ["typo", *"12-3"]


def test_a_desk_stops_waiting_for_a_partition_that_is_busy_with_others():
    merge = Merge()
    batch(merge, 0, [reading("rare", OLD, "quiet")], True)
    released = [name for _ in range(5) for name in batch(merge, 1, [reading(0, OLD)] * 500, False)]
    assert released == ["rare"]


def test_the_buffer_is_bounded_when_a_partition_never_speaks(monkeypatch):
    monkeypatch.setattr("storywire.stages.merge.MOST_HELD", 10)
    released = batch(merge := Merge(), 0, [reading(n, OLD + n) for n in range(25)], False)
    assert (released, merge.held) == (list(map(str, range(15))), 10)


def test_a_withdrawal_asks_the_other_partitions_for_watermarks():
    """After quiet days the merge takes it for old, and would hold live news behind it."""
    withdrawing, idle = Pacer(0, 2, 1, None), Pacer(1, 2, 1, None)
    assert idle.owes_watermark({})
    idle.place([], True)
    assert not idle.owes_watermark({0: withdrawing.pace.asked_at})
    withdrawing.place([Output("internal.entities", b"default", Withdrawal("default", "1"))], True)
    assert idle.owes_watermark({0: withdrawing.pace.asked_at})


def test_an_archive_waits_for_a_partition_that_has_not_shown_its_dates_yet():
    ahead = Pace(False, {"default": (OLD + 10, OLD + 20)})
    waited_for = [None, Pace(), Pace(False, {"default": (OLD, OLD + 5)})]
    others = [Pace(True), Pace(False, {"default": (OLD, OLD + 15)}), Pace(False, {"b": (OLD, OLD)})]
    assert [_leads(ahead, other) for other in waited_for + others] == [True] * 3 + [False] * 3
