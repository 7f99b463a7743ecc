from contextlib import closing
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from storywire.cli import options
from storywire.cli.display import counted, err, out
from storywire.cli.reading import Skipped, lines_of
from storywire.errors import ArticleError
from storywire.records.article import DEFAULT_DESK, parse_article
from storywire.settings import Settings

_ARCHIVE_FROM = 20  # old articles


@options.with_settings(*options.KAFKA)
def publish(
    settings: Settings,
    files: options.Files,
    desk: Annotated[str | None, Option(help="The desk of articles that name none.")] = None,
) -> None:
    """Send the articles in files to Kafka."""
    from storywire.streams.backfill import Backfill
    from storywire.streams.publisher import Publisher

    skipped, sent, old = Skipped(), 0, 0
    if desk:
        parse_article({"title": "To check the desk's name", "desk": desk})
    with (
        lines_of(files, "Publishing") as lines,
        Publisher(settings=settings) as publisher,
        closing(Backfill(settings)) as backfill,
    ):
        for line in lines:
            try:
                article = parse_article(line.value or b"", settings.field_map)
                moved = desk and article.desk == DEFAULT_DESK
                publisher.publish(replace(article, desk=desk) if moved else line.value or b"")
                sent += 1
            except ArticleError as error:
                skipped.note(line.topic, line.offset, str(error))
                continue
            if (
                backfill.note(article, publisher.flush)
                and article.desk == DEFAULT_DESK
                and not desk
            ):
                old += 1
                if old == _ARCHIVE_FROM:
                    err.print(
                        f"This looks like an archive, from {article.published_at:%B %Y}. To keep "
                        "it apart from live news, give it a separate desk: --desk archive"
                    )
    out.print(f"Published {counted(sent, 'article')} to {settings.prefix}.articles.")
    skipped.set_exit_status()
