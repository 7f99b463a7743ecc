"""JSON Lines files, plain or compressed."""

import io
import json
import lzma
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from xopen import xopen

from storywire.errors import StorywireError
from storywire.records.article import MAX_ARTICLE_BYTES
from storywire.records.internal import Input

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

STANDARD_INPUT = Path("-")


def size_of(paths: Iterable[Path]) -> int | None:
    """The bytes to read, if that is known. Fails now for a file that cannot be read later."""
    total: int | None = 0
    for path in paths:
        if path != STANDARD_INPUT and (path.is_dir() or not path.exists()):
            raise StorywireError(f"{path} is {'a folder' if path.is_dir() else 'not there'}.")
        total = total + path.stat().st_size if total is not None and path.is_file() else None
    return total


def read_lines(
    paths: Iterable[Path], advance: Callable[[int], None] = lambda size: None
) -> Iterator[Input]:
    """Each line that is not blank, with its file as the topic and its number as the offset."""
    started = time.time()
    for path in paths:
        try:
            with (
                nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as raw
            ):
                read = 0
                for number, line in _lines(path, raw):
                    yield Input(None, line, started, str(path), 0, number)
                    if raw.seekable():
                        advance(-read + (read := raw.tell()))
        except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error, ZstdError) as error:
            raise StorywireError(f"Cannot read {path}: {error}") from None


def _lines(path: Path, raw: Any) -> Iterator[tuple[int, bytes]]:
    data: Any = xopen(raw, "rb", threads=0)
    # Bytes that are not text get through, to be rejected with their line.
    text = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]), "surrogateescape")
    number = 0
    while line := text.readline(MAX_ARTICLE_BYTES + 1):
        number += 1
        rest = line
        while len(rest) > MAX_ARTICLE_BYTES and not rest.endswith("\n"):
            rest = text.readline(MAX_ARTICLE_BYTES + 1)
        if number == 1 and (line.lstrip().startswith("[") or line.strip() == "{"):
            raise StorywireError(
                f"{path} is not JSON Lines: put each article on one line, as `jq -c '.[]'` does."
            )
        if line.strip():
            yield number, line.rstrip("\n").encode(errors="surrogateescape")
    text.detach()
