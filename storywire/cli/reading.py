"""Going through users' files with a progress bar, and reporting the lines that are no articles."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from storywire.cli.display import counted, err, plain
from storywire.records.internal import Input, Output
from storywire.records.public import Rejection
from storywire.settings import Settings
from storywire.sources.files import read_lines, size_of

if TYPE_CHECKING:
    from storywire.evaluation.outcome import Outcome

_LINES_REPORTED = 20


class Skipped:
    def __init__(self) -> None:
        self.count = 0

    def note(self, file: str, line: int, reason: str) -> None:
        self.count += 1
        if self.count <= _LINES_REPORTED:
            err.print(plain(f"{file}, line {line}: {reason}"))

    def note_rejections(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if isinstance(rejection := output.value, Rejection):
                self.note(rejection.topic, rejection.offset, rejection.reason)

    def set_exit_status(self) -> None:
        if self.count:
            err.print(f"Skipped {counted(self.count, 'line')}; all others were used.")
            raise typer.Exit(1)


@contextmanager
def lines_of(files: list[Path], activity: str, bar: bool = True) -> Iterator[Iterator[Input]]:
    columns = activity, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    shown = bar and sys.stderr.isatty()
    with Progress(
        *columns, console=err, transient=True, disable=not shown, redirect_stdout=False
    ) as progress:
        task = progress.add_task("", total=size_of(files))
        yield read_lines(files, lambda size: progress.advance(task, size))


def track_files(files: list[Path], settings: Settings, skipped: Skipped) -> "Outcome":
    size_of(files)
    from storywire.evaluation.runs import track_inputs

    with lines_of(files, "Tracking") as lines:
        return track_inputs(lines, settings, skipped.note_rejections)
