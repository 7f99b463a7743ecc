"""Errors whose message is written for the user."""


class StorywireError(Exception):
    """Says in one line what happened and what to do."""


class ArticleError(StorywireError, ValueError):
    """A record is not a usable article."""


class BrokerError(StorywireError):
    """Kafka cannot be reached, or refused a request."""


class SnapshotError(StorywireError):
    """A snapshot is damaged."""
