"""Running spaCy's entity recogniser."""

import re
from collections.abc import Callable, Iterator, Sequence

from storywire.ner.names import NOT_NAMES, Mention
from storywire.ner.pipelines import Pipeline, load_pipeline

# spaCy's tokenizer takes quadratic time on some long runs, and none of them is a name.
_UNBROKEN_RUN = re.compile(r"(?<!\S)\S{100,}")
_BATCH_CHARACTERS = 5000  # so that a layer's output stays in the processor's cache

Recogniser = Callable[[str, Sequence[str]], list[list[Mention]]]


def recognise(pipeline_name: str, texts: Sequence[str]) -> list[list[Mention]]:
    found: list[list[Mention]] = []
    for batch in _batches(texts):
        found += _read(load_pipeline(pipeline_name), batch)
    return found


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch, characters = [], 0
    for text in texts:
        batch.append(_UNBROKEN_RUN.sub(lambda run: " " * len(run[0]), text))
        characters += len(text)
        if characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _read(pipeline: Pipeline, texts: list[str]) -> list[list[Mention]]:
    if pipeline.network is None:
        return [
            [
                (one.start_char, one.text, one.label_)
                for one in doc.ents
                if one.label_ not in NOT_NAMES
            ]
            for doc in pipeline.nlp.pipe(texts)
        ]
    docs = list(map(pipeline.nlp.make_doc, texts))
    found: list[list[Mention]] = [[] for _ in texts]
    for index, first, last, label in pipeline.network.entities(docs):
        if label not in NOT_NAMES:
            start, final = docs[index][first].idx, docs[index][last]
            found[index].append((start, texts[index][start : final.idx + len(final)], label))
    return found
