"""Fetching Apache Kafka, and Java where there is none."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from storywire.downloads import fetch_once, install_package

_OLDEST_JAVA = 17
_FETCHED_JAVA = 21


def kafka_jars() -> Path:
    listing = (files("storywire") / "data/kafka-jars.txt").read_text()
    jars = [line.split() for line in listing.splitlines() if not line.startswith("#")]
    version = next(name.split(":")[2] for name, _, _ in jars if ":kafka-clients:" in name)
    return fetch_once(
        f"kafka-{version}",
        lambda folder: _download_jars(jars, folder),
        "Check the network, or use a Kafka of your own with --broker.",
    )


def _download_jars(jars: list[list[str]], folder: Path) -> None:
    import pooch
    from jgo.constants import MAVEN_CENTRAL_URL

    pooch.get_logger().disabled = True
    repository = os.environ.get("STORYWIRE_MAVEN_MIRROR", MAVEN_CENTRAL_URL).rstrip("/")
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("Fetching Apache Kafka", total=sum(int(jar[1]) for jar in jars))

        def download(jar: list[str]) -> None:
            coordinates, size, sha256 = jar
            group, artifact, version = coordinates.split(":")
            name = f"{artifact}-{version}.jar"
            base = f"{repository}/{group.replace('.', '/')}/{artifact}/{version}/"
            pooch.create(folder, base, registry={name: sha256}, retry_if_failed=2).fetch(name)
            progress.advance(task, int(size))

        with ThreadPoolExecutor(6) as threads:
            list(threads.map(download, jars))


def java() -> Path:
    """A Java that is new enough for Kafka: the machine's, or else our own."""
    home = os.environ.get("JAVA_HOME")
    for found in filter(None, (home and f"{home}/bin/java", shutil.which("java"))):
        with suppress(OSError):
            banner = subprocess.run([found, "-version"], capture_output=True, text=True).stderr
            version = re.search(r'version "(\d+)', banner)
            if version and int(version[1]) >= _OLDEST_JAVA:
                return Path(found)
    folder = fetch_once(
        f"openjdk-{_FETCHED_JAVA}",
        lambda folder: install_package(f"openjdk {_FETCHED_JAVA}.*", folder),
        f"Check the network, or install Java {_OLDEST_JAVA} or later.",
    )
    return folder / "lib/jvm/bin/java"
