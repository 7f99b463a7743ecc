"""Errors whose message is written for the user."""


class StorywireError(Exception):
    """Says in one line what happened and what to do."""


class ArticleError(StorywireError, ValueError):
    """A record is not a usable article."""


class BrokerError(StorywireError):
    """Kafka cannot be reached, or refused a request."""


class BrokerAwayError(BrokerError):
    """No broker answers, which may pass."""


class StoreError(StorywireError):
    """The place for snapshots cannot be reached, or is full."""


class SnapshotError(StorywireError):
    """A snapshot is damaged."""
