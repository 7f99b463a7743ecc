"""Running spaCy's entity recogniser."""

import re
from collections.abc import Sequence

from spacy.language import Language

from storywire.ner.names import NOT_NAMES, Mention

# spaCy's tokenizer takes quadratic time on some long runs, and none of them is a name.
_UNBROKEN_RUN = re.compile(r"(?<!\S)\S{100,}")
_BATCH_CHARACTERS = 20_000


def recognise(nlp: Language, texts: Sequence[str]) -> list[list[Mention]]:
    if not texts:
        return []
    batch_size = max(1, _BATCH_CHARACTERS * len(texts) // (1 + sum(map(len, texts))))
    return [
        [
            Mention(entity.start_char, entity.text, entity.label_)
            for entity in doc.ents
            if entity.label_ not in NOT_NAMES
        ]
        for doc in nlp.pipe(map(_readable, texts), batch_size=batch_size)
    ]


def _readable(text: str) -> str:
    return _UNBROKEN_RUN.sub(lambda run: " " * len(run[0]), text)
