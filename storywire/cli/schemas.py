import json
from pathlib import Path
from typing import Annotated

from typer import Option

from storywire.cli import options
from storywire.settings import Settings


@options.with_settings("prefix")
def schemas(
    settings: Settings,
    folder: Annotated[
        Path | None,
        Option("--out", metavar="DIR", help="Write it here, with a JSON Schema for each topic."),
    ] = None,
) -> None:
    """Print the AsyncAPI document of the topics."""
    from storywire.records.schemas import asyncapi, json_schemas

    document = asyncapi(settings.prefix)
    if folder is None:
        print(json.dumps(document, indent=2))
        return
    folder.mkdir(parents=True, exist_ok=True)
    files = {f"{topic}.schema.json": schema for topic, schema in json_schemas().items()}
    for name, content in (files | {"asyncapi.json": document}).items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")
