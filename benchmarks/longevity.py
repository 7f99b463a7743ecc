"""Memory, snapshot size and restart time, on a stream that never stops bringing new words."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import msgspec

from benchmarks.corpora import heading, inputs_of, row
from storywire import Tracker
from storywire.records.internal import Input
from storywire.stages.base import batched

HORIZON = 10_000  # articles
LENGTHS = (12_000, 120_000)
LAP = 2000  # articles, after which they come round again in other words
_LONG_WORD = re.compile(r"\b[A-Za-z][a-z]{6,}")


def ever_new(real, articles_a_day=5000):
    """In each lap, every word of seven letters or more gets another ending, names included."""
    for number in count():
        lap, article = number // LAP, msgspec.json.decode(real[number % LAP].value)
        ending = "".join(chr(ord("a") + int(digit)) for digit in str(lap)) + "x"
        for key in {"title", "text"} & article.keys():
            article[key] = _LONG_WORD.sub(rf"\g<0>{ending}", article[key])
        article |= {"id": number, "published_at": 1.7e9 + number * 86400 // articles_a_day}
        yield Input(None, msgspec.json.encode(article), 0.0)


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def live(data, name, lengths, horizon, folder):
    tracker, stream = Tracker(horizon_articles=horizon), ever_new(inputs_of(data, name, LAP))
    figures, done = [], 0
    for length in lengths:
        started = time.perf_counter()
        for batch in batched(islice(stream, length - done)):
            tracker.process(batch)
        rate, done = (length - done) / (time.perf_counter() - started), length
        tracker.save(path := folder / str(length))
        figures.append((peak_megabytes(), path.stat().st_size / 1e6, rate))
    return figures


def restart(path):
    """The processor time to load a snapshot and track one article, with the libraries loaded."""
    article = {"title": "Angela Merkel visits Paris"}
    Tracker().add(article)
    return min(repeat(lambda: Tracker.load(path).add(article), timer=time.process_time, number=1))


def apart(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def compare_lengths(data, names, lengths=LENGTHS, horizon=HORIZON):
    columns = "Peak memory, MB", "Snapshot, MB", "Articles/s", "Restart, ms"
    heading(f"Horizon of {horizon:,} articles", *columns)
    for name in names:
        with TemporaryDirectory() as folder:
            lived = apart(live, data, name, lengths, horizon, Path(folder))
            figures = [
                (*others, 1000 * apart(restart, Path(folder) / str(length)))
                for length, others in zip(lengths, lived, strict=True)
            ]
        for length, cells in zip(lengths, figures, strict=True):
            row(f"{name}, {length:,} articles", *(f"{cell:,.1f}" for cell in cells))
        if len(figures) == 2:
            row("Ratio", *(f"{late / early:.2f}" for early, late in zip(*figures, strict=True)))
