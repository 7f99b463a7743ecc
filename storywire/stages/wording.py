"""The names and words that characterise an article, or that tie it to its story."""

import numpy as np

from storywire.models.kernel import I64
from storywire.models.memory import Memory, shared_weight
from storywire.models.weighting import Terms, Vector
from storywire.records.internal import NAME_WORD, PLACE_WORD, WHOLE_NAME, WORD, Mixed
from storywire.records.public import Why

_KEPT = 8
_REASONS = 5
_EXPLAINING_PEERS = 3


class Wording:
    def __init__(self, article: Mixed, terms: Terms, vector: Vector) -> None:
        self._vector = vector
        self._spellings = article.terms.spellings.split("\n")
        self._kinds: list[int] = terms.kinds.tolist()
        # Whole names weigh little themselves, so each is ranked by its strongest word.
        names = np.flatnonzero(terms.kinds == WHOLE_NAME)
        names = names[np.argsort(-terms.counts[names].astype(int), kind="stable")]
        self._names = [self._spellings[row] for row in names.tolist()]

    def own(self) -> tuple[list[str], list[str]]:
        """The strongest names, and the strongest plain words."""
        return self._read(self._vector.rows, _KEPT)

    def why(self, memory: Memory, peers: list[int]) -> Why:
        """What it shares with its closest peers in the story. With none, what sets it apart."""
        rows = self._vector.rows
        if peers:
            shares = shared_weight(memory, self._vector, np.array(peers[:_EXPLAINING_PEERS]))
            rows = rows[np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]]
        return Why(*self._read(rows, _REASONS))

    def _read(self, rows: I64, most: int) -> tuple[list[str], list[str]]:
        names: dict[str, None] = {}
        words: list[str] = []
        for row in rows.tolist():
            kind, spelling = self._kinds[row], self._spellings[row]
            if kind == WORD and len(words) < most:
                words.append(spelling)
            elif kind in (NAME_WORD, PLACE_WORD, WHOLE_NAME) and len(names) < most:
                if name := self._name_with(spelling):
                    names[name] = None
            elif len(words) == len(names) == most:
                break
        return list(names), words

    def _name_with(self, spelling: str) -> str | None:
        for name in self._names:
            if spelling in name:
                return name
        return None
