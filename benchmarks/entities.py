"""Skimming against a full read: how far their entities agree, and how right each is."""

from itertools import groupby
from pathlib import Path

from benchmarks.corpora import heading, inputs_of, row
from storywire import Settings
from storywire.evaluation.replay import read_entities
from storywire.ner.names import gather
from storywire.records.article import encode_article
from storywire.records.internal import Input

COMPARED = 2000  # the last articles of a stream, when the lexicon has the most say
CONLL_LABELS = {"PER": "PERSON", "LOC": "GPE"}


def entity_sets(inputs, full_read):
    outputs = read_entities(inputs, Settings(full_read=full_read).model)
    return [{entity.text for entity in output.value.entities} for output in outputs]


def set_f1(ours, theirs):
    shared = sum(len(a & b) for a, b in zip(ours, theirs, strict=True))
    return 2 * shared / sum(map(len, ours + theirs))


def conll(path: Path):
    """Each document as an input, and its true names, gathered as the product's are."""
    inputs, truths = [], []
    for document in path.read_text().split("-DOCSTART- -X- -X- O")[1:]:
        lines, names = [], []
        for sentence in document.strip().split("\n\n"):
            tokens = [(line.split()[0], line.split()[-1]) for line in sentence.splitlines()]
            lines.append(" ".join(word for word, _ in tokens))
            for is_name, run in groupby(tokens, lambda token: token[1] != "O"):
                for place, (word, tag) in enumerate(run if is_name else ()):
                    if tag.startswith("B-") or not place:
                        names.append([word, CONLL_LABELS.get(tag[2:], tag[2:])])
                    else:
                        names[-1][0] += f" {word}"
        inputs.append(Input(None, encode_article({"text": "\n".join(lines), "language": "en"}), 0))
        truths.append({name.text for name in gather((0, *name) for name in names)})
    return inputs, truths


def compare_entities(data: Path, articles: int):
    heading(
        "Entity sets, F1", "Skimmed against full", "Skimmed against truth", "Full against truth"
    )
    for name in ("wire", "world"):
        inputs = inputs_of(data, name, articles)
        skimmed = entity_sets(inputs, False)[-COMPARED:]
        row(name, set_f1(skimmed, entity_sets(inputs[-COMPARED:], True)), "", "")
    for path in sorted(data.glob("entities/*.conll")):
        inputs, truths = conll(path)
        skimmed, full = entity_sets(inputs, False), entity_sets(inputs, True)
        row(path.stem, set_f1(skimmed, full), set_f1(skimmed, truths), set_f1(full, truths))
