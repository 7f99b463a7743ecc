import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

from rich.progress import Progress
from typer import Option

from storywire.cli import options
from storywire.cli.display import err, out
from storywire.cli.reading import Skipped, lines_of
from storywire.errors import StorywireError
from storywire.records.internal import Reading
from storywire.settings import Settings

_MOST_ARTICLES = 50_000


@options.with_settings(*options.MODEL)
def calibrate(
    settings: Settings,
    files: options.Files,
    target: Annotated[
        Path, Option("--out", metavar="FILE", help="Where to write the fitted settings.")
    ] = Path("storywire-fitted.toml"),
    trials: Annotated[int, Option(min=36, help="How many settings to try.")] = 1000,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start from plain values, not the current settings.")
    ] = False,
) -> None:
    """Fit the model's parameters to the `story` labels of files. Each file is its own stream."""
    from storywire.evaluation import calibration, replay
    from storywire.stages.rules import at_granularity

    start = at_granularity(settings.model)
    options.check_writable(target, files)
    skipped, streams = Skipped(), []
    for file in files:
        with lines_of([file], "Reading") as lines:
            outputs = replay.read_entities(islice(lines, _MOST_ARTICLES + 1), start)
        if len(outputs) > _MOST_ARTICLES:
            raise StorywireError(f"{file} has more than {_MOST_ARTICLES:,} articles. Use a part.")
        skipped.note_rejections(outputs)
        readings = [output.value for output in outputs if isinstance(output.value, Reading)]
        if not (found := replay.streams_of(readings, start)):
            raise StorywireError(f"No article in {file} has a 'story' label to fit to.")
        streams += found

    with Progress(console=err, transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("Fitting", total=trials)
        origin = calibration.plain_start(start) if from_scratch else start
        fitted = calibration.calibrate(streams, origin, trials, lambda: progress.advance(task))
    before, after = (calibration.all_scores(streams, one)[:, 0].mean() for one in (start, fitted))
    if after < before and not from_scratch:
        fitted, after = calibration.fit_confidence(streams, start), before
    target.write_text(calibration.as_toml(fitted))
    out.print(
        f"B³ F1 on these files: {before:.3f} before, {after:.3f} after. Expect less on new ones.\n"
        f"Use the result with --config {target}",
        soft_wrap=True,
    )
    skipped.set_exit_status()
