import sys

from storywire.cli import options
from storywire.cli.display import print_json_line
from storywire.cli.reading import Skipped, lines_of
from storywire.records.internal import Reading
from storywire.settings import Settings


@options.with_settings("pipeline")
def entities(
    settings: Settings,
    files: options.Files,
) -> None:
    """Print each article's named entities, as JSON Lines."""
    skipped = Skipped()
    with lines_of(files, "Reading", bar=not sys.stdout.isatty()) as lines:
        from storywire.stages.processes import cores_of, read_batches

        for outputs in read_batches(lines, settings.model, cores_of(settings) - 1):
            skipped.note_rejections(outputs)
            for _, _, reading in outputs:
                if isinstance(reading, Reading):
                    print_json_line(
                        {"article_id": reading.article.id, "entities": reading.entities}
                    )
    skipped.set_exit_status()
