"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from storywire.errors import StorywireError
from storywire.settings import Settings

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="JSON Lines, plain or compressed; - for stdin.")
]
Config = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any setting; may be repeated.")
]
BrokerAddress = Annotated[
    str | None, Option("--broker", metavar="HOST:PORT", help="Kafka [default: 127.0.0.1:9092].")
]
Prefix = Annotated[str | None, Option(help="The start of every topic's name [default: storywire].")]
State = Annotated[
    str | None,
    Option(metavar="DIR", help="Where snapshots are kept: a folder, or s3://BUCKET/PATH."),
]
MetricsPort = Annotated[
    int | None, Option(metavar="N", help="Serve /metrics, /healthz and /readyz on this port.")
]
Pipeline = Annotated[str | None, Option(help="A spaCy pipeline, by name or path.")]
Granularity = Annotated[
    str | None, Option(help="event, storyline, or a number between them from -1 to 1.")
]
Seed = Annotated[int | None, Option(help="The same articles and seed give the same stories.")]
Port = Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")]
BrokerFolder = Annotated[
    Path | None, Option("--dir", metavar="DIR", help="Where Kafka keeps its data.")
]


def settings_of(config: Path | None, changes: list[str] | None, **flags: Any) -> Settings:
    overrides: dict[str, Any] = {}
    for change in changes or ():
        name, equals, value = change.partition("=")
        if not equals:
            raise StorywireError("--set takes NAME=VALUE, but one has no '='.")
        overrides[name.strip().replace("-", "_")] = value
    overrides |= {name: value for name, value in flags.items() if value is not None}
    return Settings.load(config, **overrides)


def check_writable(target: Path, inputs: list[Path]) -> None:
    """Fail now, rather than after the work."""
    if target.resolve() in {path.resolve() for path in inputs}:
        raise StorywireError(f"The output would overwrite the input {target}.")
    if target.is_dir() or not os.access(target if target.exists() else target.parent, os.W_OK):
        raise StorywireError(f"Cannot write to {target}.")
