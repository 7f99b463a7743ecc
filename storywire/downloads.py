"""The cache folder for things that are fetched once: spaCy pipelines, Kafka and Java."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from storywire.errors import StorywireError


def cache_folder() -> Path:
    return Path(os.environ.get("STORYWIRE_CACHE") or user_cache_path("storywire"))


def fetch_once(name: str, fill: Callable[[Path], None], advice: str) -> Path:
    """Return the cached folder `name`, calling `fill` on it unless it is already complete."""
    folder = cache_folder().resolve() / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                fill(folder)
            except Exception as error:
                cause = " ".join(str(error).split())
                raise StorywireError(f"Could not fetch {name} ({cause}). {advice}") from error
            complete.touch()
    return folder


def run_to_end(download: Coroutine[Any, Any, None]) -> None:
    """Run a coroutine on its own thread: the caller's may have a loop already, as notebooks do."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, download).result()


def install_package(wanted: str, folder: Path) -> None:
    """Install a conda-forge package, with all that it needs, into a folder of its own."""
    from rattler import VirtualPackage, install, solve

    async def fetch() -> None:
        packages = await solve(["conda-forge"], [wanted], virtual_packages=VirtualPackage.detect())
        await install(packages, folder, cache_dir=folder / "packages", execute_link_scripts=False)

    print(f"Fetching {wanted} (once)...", file=sys.stderr)
    run_to_end(fetch())
