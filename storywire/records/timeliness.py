"""Which records are live news and which an archive, as agents and the merge must agree."""

from storywire.records.dates import DAY
from storywire.records.internal import Reading, Withdrawal

MOST_LEAD = 512  # records by which an input partition may run ahead of another
_RECENT = 2 * DAY
_LONG_AGO = 7 * DAY


def time_of(record: Reading | Withdrawal, wall_time: float) -> float:
    if isinstance(record, Withdrawal):
        return wall_time
    published = record.article.published_at
    return published.timestamp() if published else record.received_at


def is_recent(time: float, wall_time: float) -> bool:
    return time >= wall_time - _RECENT


def is_long_ago(time: float, wall_time: float) -> bool:
    return time < wall_time - _LONG_AGO


def leaves_behind(time: float, other: float, wall_time: float) -> bool:
    """Live news never waits for an old archive."""
    return is_recent(time, wall_time) and is_long_ago(other, wall_time)
