import re
import subprocess
import sys
import zipfile
from pathlib import Path

from storywire.settings import Settings
from tests.kafka import agents

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_data_files_and_only_one_package(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {f"storywire/data/{path.name}" for path in (ROOT / "storywire/data").iterdir()} <= set(
        names
    )
    assert {re.split("[/-]", name)[0] for name in names} == {"storywire"}


def test_every_setting_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text()))
    assert set(Settings.__struct_fields__) - documented == set()


def test_the_python_examples_run(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("STORYWIRE_PREFIX", settings.prefix)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    program = "\n".join(examples).replace("127.0.0.1:9092", settings.broker)
    with agents(settings):
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.splitlines() == re.findall(r"^ *# -> (.*)$", program, re.MULTILINE)
