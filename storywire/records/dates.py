"""Publication dates, as articles spell them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from storywire.errors import ArticleError, StorywireError

HOUR = 3600.0
DAY = 24 * HOUR

_EPOCH_NUMBER = re.compile(r"\d{9,13}(\.\d+)?")
# As seconds this is past the year 5000; as milliseconds it is 1973.
_SMALLEST_MILLISECONDS = 1e11


def parse_date(value: object) -> datetime:
    """Read ISO 8601, RFC 822, or epoch seconds or milliseconds. No zone means UTC."""
    with suppress(ValueError, OverflowError, OSError):
        moment = _read(value)
        if moment.year > 1 and moment.year < 9999:  # the extremes overflow in arithmetic
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise ArticleError(
        f"the date {str(value)[:60]!r} is not ISO 8601 (2026-03-01T09:30:00Z), RFC 822, "
        "or epoch seconds or milliseconds"
    )


def parse_start(start: str | datetime) -> Literal["beginning", "now"] | datetime:
    """Where to begin reading a topic."""
    if start in ("beginning", "now"):
        return "now" if start == "now" else "beginning"
    try:
        return parse_date(start)
    except ArticleError:
        raise StorywireError(
            f"Start from 'beginning', 'now' or a time such as 2026-03-01T09:30Z, not '{start}'."
        ) from None


def _read(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    text = (value.isoformat() if isinstance(value, date) else str(value)).strip()
    if _EPOCH_NUMBER.fullmatch(text):
        number = float(text)
        return from_seconds(number / 1000 if number >= _SMALLEST_MILLISECONDS else number)
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    return parsedate_to_datetime(text)


def from_seconds(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
