import os
import uuid

import pytest

from storywire.settings import Settings
from storywire.streams.broker import local_broker


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in (*Settings.__struct_fields__, "config"):
        monkeypatch.delenv(f"STORYWIRE_{name.upper()}", raising=False)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with local_broker(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka.address


@pytest.fixture
def settings(broker, tmp_path):
    """Topics and a state folder of the test's own, on the shared broker."""
    return Settings(broker=broker, prefix=f"t{uuid.uuid4().hex[:8]}", state=str(tmp_path / "state"))


os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
