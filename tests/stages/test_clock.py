from storywire.records.dates import DAY, HOUR
from storywire.stages.clock import Clock

T = 1_700_000_000.0
YEAR = 365 * DAY


def running(outlets="abc"):
    clock = Clock()
    for index in range(12):
        clock.place(T, outlets[index % len(outlets)], 0)
    return clock


def test_one_wrongly_dated_article_takes_the_streams_time():
    clock = running()
    assert clock.place(T + YEAR, "a", 0) == clock.now == T


def test_a_wrongly_dated_first_article_does_not_set_the_clock_for_good():
    clock = Clock()
    for time in (T + YEAR, T, T, T):
        clock.place(time, "a", 0)
    assert clock.now == T


def test_a_wrong_third_date_takes_the_streams_time():
    clock = Clock()
    assert [clock.place(time, "a", 0) for time in (T, T, T + YEAR)] == [T, T, T]


def test_one_article_from_today_does_not_make_a_backfill_live():
    clock = running()
    clock.place(T + 20 * DAY, "a", 0)
    clock.tick(T + 20 * DAY)
    assert clock.now == T


def test_a_source_with_the_wrong_year_never_moves_the_clock():
    clock = running()
    assert {clock.place(T + YEAR + index, "a", 0) for index in range(1000)} == {T}


def test_the_clock_follows_a_jump_that_sources_agree_on():
    clock = running()
    times = [clock.place(T + YEAR, outlet, 0) for outlet in "aba"]
    assert times == [T, T, T + YEAR]
    assert clock.now == T + YEAR


def test_the_clock_follows_its_only_source():
    clock = running("a")
    for _ in range(5):
        clock.place(T + YEAR, "a", 0)
    assert clock.now == T + YEAR


def test_the_clock_follows_the_last_source_left_once_it_has_gone_on_for_a_week():
    clock = running()
    for day in range(20):
        clock.place(T + YEAR + day * DAY, "a", 0)
    assert clock.now == T + YEAR + 19 * DAY


def test_late_articles_keep_their_dates_and_leave_the_clock():
    clock = running()
    assert [clock.place(T - YEAR, outlet, 0) for outlet in "abcabc"] == [T - YEAR] * 6
    assert clock.now == T


def test_undated_articles_take_the_first_kafka_timestamp_and_are_one_moment():
    clock = Clock()
    assert clock.place(None, "", T) == T
    clock.tick(T + 60)
    assert clock.place(None, "", T + 90) == T


def test_ticks_move_only_a_clock_that_is_near_their_time():
    clock = running()
    clock.tick(T + 7 * DAY)
    assert clock.now == T
    for hour in range(1, 49):
        clock.tick(T + hour * HOUR)
    assert clock.now == T + 2 * DAY
