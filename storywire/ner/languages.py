"""Which language an article is in."""

import re
from functools import cache
from typing import Any

from storywire.ner.vocabulary import vocabulary_of

_CODE = re.compile(r"([a-z]{2})(?:[-_]|$)")
_SAMPLE = 600
_SURE = 0.9
_SHORTEST_GUESS = 40  # bytes; a few words are no evidence


def language_of(declared: str, text: str, usual: str) -> str:
    """The declared ISO 639-1 code; else the usual language, unless the text is clearly another."""
    if code := _CODE.match(declared.lower()):
        return code[1]
    sample = text[:_SAMPLE]
    stop_words = vocabulary_of(usual).stop_words
    # Short stop words ("a", "in", "die") recur across languages, so the longer ones decide.
    telling = {word for word in sample.lower().split() if len(word) > 2} & stop_words
    if len(telling) >= 2 + len(sample) // 200 or len(sample.encode()) < _SHORTEST_GUESS:
        return usual
    ranking = _identifier().rank(sample)
    language, probability = ranking[0]
    unlikely = dict(ranking).get(usual, 0.0) < 0.01
    return str(language) if probability >= _SURE or (unlikely and probability > 0.3) else usual


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Longer codes are mostly dialects, which would split a language's articles between them.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier
