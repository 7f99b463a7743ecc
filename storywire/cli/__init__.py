"""The `storywire` command. Each command imports what it needs when it runs, to start quickly."""

import gc
import io
import os
import signal
import sys

import typer

from storywire.cli import (
    broker,
    calibrate,
    demo,
    entities,
    evaluate,
    publish,
    run,
    subscribe,
    track,
    up,
)
from storywire.errors import StorywireError

# State is large and has no cycles, so frequent collections would only go over it again.
COLLECT_AFTER = (50_000, 20, 100)

app = typer.Typer(
    help="Turn a stream of news articles into storylines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    track.track,
    entities.entities,
    evaluate.evaluate,
    calibrate.calibrate,
    up.up,
    publish.publish,
    subscribe.subscribe,
    run.run,
    broker.broker,
    demo.demo,
):
    app.command()(command)


def main() -> None:
    # The matrices are small: more BLAS threads only get in each other's way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(*COLLECT_AFTER)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a headline's characters
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="storywire")
    except StorywireError as error:
        sys.exit(f"storywire: {error}")
    except OSError as error:
        sys.exit(f"storywire: {error.strerror or error}: {error.filename or 'input or output'}")
