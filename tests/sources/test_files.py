import gzip
import json

import pytest

from storywire import ArticleError, StorywireError
from storywire.records.article import parse_article
from storywire.sources.files import read_lines

ARTICLES = [{"title": "Café reopens\u2028today"}, {"title": "Zürich votes"}]
TEXT = "".join(json.dumps(article, ensure_ascii=False) + "\n" for article in ARTICLES)


def lines_in(tmp_path, data):
    (tmp_path / "news").write_bytes(data)
    return list(read_lines([tmp_path / "news"]))


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        f"\n \n{TEXT}\n".encode(),
        TEXT.strip().encode(),
        gzip.compress(TEXT.encode("utf-16")),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "blank lines", "no last newline", "gzip"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    titles = [parse_article(line.value).title for line in lines_in(tmp_path, data)]
    assert titles == [article["title"] for article in ARTICLES]


@pytest.mark.parametrize(
    ("line", "reason"),
    [(TEXT.encode("cp1252", "ignore")[:30], "not UTF-8"), (b"x" * 3_000_000, "larger than")],
    ids=["cp1252", "enormous"],
)
def test_a_bad_line_spoils_no_other(tmp_path, line, reason):
    bad, *rest = lines_in(tmp_path, line.replace(b"\n", b"") + b"\n" + TEXT.encode())
    with pytest.raises(ArticleError, match=reason):
        parse_article(bad.value)
    assert [(one.offset, json.loads(one.value)) for one in rest] == list(enumerate(ARTICLES, 2))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (json.dumps(ARTICLES, indent=1).encode(), "not JSON Lines"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "Cannot read"),
        (b"\x28\xb5\x2f\xfd broken zstd", "Cannot read"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, data, message):
    with pytest.raises(StorywireError, match=message):
        lines_in(tmp_path, data)
