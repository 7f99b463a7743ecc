from contextlib import closing, suppress
from typing import Annotated

from typer import Option

from storywire.cli import options
from storywire.cli.display import print_event, print_json_line
from storywire.settings import Settings


@options.with_settings(*options.KAFKA)
def subscribe(
    settings: Settings,
    as_json: Annotated[bool, Option("--json", help="Print events as JSON Lines.")] = False,
    start: Annotated[
        str, Option("--from", help="beginning, now, or a time at which events were announced.")
    ] = "beginning",
    group: Annotated[str, Option(help="Go on from where this group last stopped.")] = "",
    types: Annotated[
        list[str] | None, Option("--type", help="Only events of this type; may be repeated.")
    ] = None,
    desk: Annotated[str | None, Option(help="Only this desk's events.")] = None,
    entities: Annotated[
        list[str] | None, Option("--entity", help="Only stories about this; may be repeated.")
    ] = None,
    topics: Annotated[
        list[str] | None, Option("--topic", help="Only stories with this topic id; likewise.")
    ] = None,
    stories: Annotated[
        list[str] | None, Option("--story", help="Only this story, through merges; likewise.")
    ] = None,
    idle_timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop when nothing has come for this long.")
    ] = None,
) -> None:
    """Print storyline events as they happen."""
    from storywire.streams import subscriber

    events = subscriber.subscribe(
        start=start,
        group=group,
        types=types or (),
        desk=desk,
        entities=entities or (),
        topics=topics or (),
        stories=stories or (),
        idle_timeout=idle_timeout,
        settings=settings,
    )
    with suppress(KeyboardInterrupt), closing(events):
        for event in events:
            (print_json_line if as_json else print_event)(event)
