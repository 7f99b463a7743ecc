"""Log lines, as text or JSON."""

import json
import logging

from storywire.records.dates import from_seconds
from storywire.settings import Settings

_ECHO_SECONDS = 30


class _NoEchoes(logging.Filter):
    """While a broker is away, aiokafka says so hundreds of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.name, record.lineno
        if record.name.startswith("aiokafka"):
            if "GroupCoordinatorNotAvailable" in record.getMessage():  # any new broker says so
                return False
            if record.created - self._said.get(place, 0) < _ECHO_SECONDS:
                return False
            self._said[place] = record.created
        return True


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": from_seconds(record.created).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def start_logging(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    handler = logging.getLogger().handlers[0]
    handler.addFilter(_NoEchoes())
    if settings.log_format == "json":
        handler.setFormatter(_JsonLines())
    logging.captureWarnings(True)
    logging.getLogger("storywire").setLevel(logging.INFO)
    logging.getLogger("storywire.agents.faust_fixes").setLevel(logging.ERROR)  # Faust logs there


def logs_json() -> bool:
    return any(isinstance(one.formatter, _JsonLines) for one in logging.getLogger().handlers)
