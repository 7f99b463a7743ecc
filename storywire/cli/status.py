from typing import Annotated

from rich import box
from rich.table import Table
from typer import Option

from storywire.cli import options
from storywire.cli.display import counted, out, print_json_line
from storywire.settings import Settings


@options.with_settings(*options.KAFKA)
def status(
    settings: Settings,
    as_json: Annotated[
        bool, Option("--json", help="Print a JSON line for each partition.")
    ] = False,
) -> None:
    """Show each agent's lag, snapshot age and rejections."""
    from storywire.streams.inspection import standings

    rows = standings(settings)
    if as_json:
        for row in rows:
            print_json_line(row)
        return
    table = Table("Agent", "State", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Partitions", "Lag", "Read", "Rejected", "Snapshot age"):
        table.add_column(heading, justify="right")
    for agent in dict.fromkeys(row.agent for row in rows):
        own = [row for row in rows if row.agent == agent]
        counts = [sum(getattr(row, name) for row in own) for name in ("lag", "records", "rejected")]
        ages = [row.snapshot_age_seconds for row in own if row.snapshot_age_seconds is not None]
        table.add_row(
            agent,
            "running" if own[0].running else "stopped",
            *(f"{count:,}" for count in (len(own), *counts)),
            _duration(max(ages)) if len(ages) == len(own) else "none",
        )
    out.print(table)
    if rejected := sum(row.rejected for row in rows):
        out.print(f"{counted(rejected, 'record')} rejected: see `storywire rejected`.")


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
