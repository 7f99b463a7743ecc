from storywire.cli import options
from storywire.cli.display import counted, out
from storywire.cli.reading import Skipped, lines_of
from storywire.errors import ArticleError


def publish(
    files: options.Files,
    broker: options.BrokerAddress = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
    changes: options.Changes = None,
) -> None:
    """Send the articles in files to Kafka."""
    from storywire.streams.publisher import Publisher

    settings = options.settings_of(config, changes, broker=broker, prefix=prefix)
    skipped, sent = Skipped(), 0
    with lines_of(files, "Publishing") as lines, Publisher(settings=settings) as publisher:
        for line in lines:
            try:
                publisher.publish(line.value or b"")
                sent += 1
            except ArticleError as error:
                skipped.note(line.topic, line.offset, str(error))
    out.print(f"Published {counted(sent, 'article')} to {settings.prefix}.articles.")
    skipped.set_exit_status()
