"""Arguments and options that several commands share."""

import os
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from storywire.errors import StorywireError
from storywire.settings import Settings

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="JSON Lines, plain or compressed; - for stdin.")
]
Port = Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")]
BrokerFolder = Annotated[
    Path | None, Option("--dir", metavar="DIR", help="Where Kafka keeps its data.")
]


# The settings that have flags of their own.
_FLAGS = {
    "broker": Annotated[
        str | None, Option(metavar="HOST:PORT", help="Kafka [default: 127.0.0.1:9092].")
    ],
    "prefix": Annotated[
        str | None, Option(help="The start of every topic's name [default: storywire].")
    ],
    "state": Annotated[
        str | None, Option(metavar="DIR", help="For snapshots: a folder, or s3://BUCKET/PATH.")
    ],
    "metrics_port": Annotated[
        int | None, Option(metavar="N", help="Serve /metrics, /healthz and /readyz on this port.")
    ],
    "granularity": Annotated[
        str | None, Option(help="event, storyline, or a number between them from -1 to 1.")
    ],
    "pipeline": Annotated[str | None, Option(help="A spaCy pipeline, by name or path.")],
    "seed": Annotated[int | None, Option(help="The same articles and seed give the same stories.")],
    "config": Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings.")],
    "changes": Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any setting; may be repeated."),
    ],
}
KAFKA = "broker", "prefix"
MODEL = "granularity", "pipeline", "seed"
AGENTS = "prefix", "state", "metrics_port", *MODEL

Command = Callable[..., None]


def with_settings(*flags: str) -> Callable[[Command], Command]:
    """Give a command these flags, --config and --set. It gets them as its first argument."""
    names = *flags, "config", "changes"

    def decorate(command: Command) -> Command:
        def run(**arguments: Any) -> None:
            command(_settings_of(**{name: arguments.pop(name) for name in names}), **arguments)

        own = list(signature(command).parameters.values())[1:]
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=_FLAGS[name])
            for name in names
        ]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = Signature(own + added)  # type: ignore[attr-defined]
        return run

    return decorate


def _settings_of(config: Path | None, changes: list[str] | None, **flags: Any) -> Settings:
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
