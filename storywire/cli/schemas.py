import json
from pathlib import Path
from typing import Annotated

from typer import Option

from storywire.cli import options


def schemas(
    folder: Annotated[
        Path | None,
        Option("--out", metavar="DIR", help="Write it here, with a JSON Schema for each topic."),
    ] = None,
    prefix: options.Prefix = None,
) -> None:
    """Print the AsyncAPI document of the topics."""
    from storywire.records.schemas import asyncapi, json_schemas

    document = asyncapi(options.settings_of(None, None, prefix=prefix).prefix)
    if folder is None:
        print(json.dumps(document, indent=2))
        return
    folder.mkdir(parents=True, exist_ok=True)
    files = {f"{topic}.schema.json": schema for topic, schema in json_schemas().items()}
    for name, content in (files | {"asyncapi.json": document}).items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")
