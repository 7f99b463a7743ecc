from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

from storywire.cli import options
from storywire.cli.display import counted, out, print_stories
from storywire.cli.reading import Skipped, track_files
from storywire.settings import Settings


@options.with_settings(*options.MODEL)
def track(
    settings: Settings,
    files: options.Files,
    assignments: Annotated[
        Path | None, Option(metavar="OUT", help="Write each article's story here, as JSON Lines.")
    ] = None,
    top: Annotated[int, Option(min=0, max=1000, help="How many stories to show.")] = 15,
) -> None:
    """Turn files into storylines in one process, with no broker."""
    if assignments:
        options.check_writable(assignments, files)
    skipped = Skipped()
    outcome = track_files(files, settings, skipped)
    if assignments:
        with assignments.open("wb") as file:
            for key in outcome.order:
                row = {
                    "article_id": key[1],
                    "story_id": outcome.final(key),
                    "first_story_id": outcome.first[key],
                }
                file.write(msgspec.json.encode(row) + b"\n")
    if stories := outcome.top_stories(top):
        print_stories(stories)
    articles = counted(len(outcome.first), "article")
    out.print(f"{articles} in {counted(outcome.story_count, 'story', 'stories')}.")
    if again := len(outcome.order) - len(outcome.first):
        out.print(f"{counted(again, 'line')} had an earlier line's id: repeats, or edits of it.")
    skipped.set_exit_status()
