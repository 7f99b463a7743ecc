import os
import uuid

import pytest

from storywire.settings import Settings
from storywire.streams.broker import local_broker
from tests.containers import engine_answers, kafka_container


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in (*Settings.__struct_fields__, "config"):
        monkeypatch.delenv(f"STORYWIRE_{name.upper()}", raising=False)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """Kafka in a container where a Docker engine answers, and otherwise the local broker."""
    if engine_answers():
        with kafka_container() as address:
            yield address
    else:
        with local_broker(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka.address


@pytest.fixture
def settings(broker, tmp_path):
    """Topics and a state folder of the test's own, on the shared broker."""
    prefix, state = f"t{uuid.uuid4().hex[:8]}", str(tmp_path / "state")
    return Settings(broker=broker, prefix=prefix, state=state, session_seconds=3)


os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
