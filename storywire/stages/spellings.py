"""How each stem is mostly written, so that topics show words."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from storywire.models.history import rows_of
from storywire.models.kernel import U32

_LARGEST_LEAD = 8
_FIRST_VOTERS = 200
_VOTING_SHARE = 16  # of later articles, which is plenty for words that top a topic


class Spellings(msgspec.Struct):
    leaders: dict[int, tuple[str, int]] = {}  # by term: its spelling, and that one's lead
    articles: int = 0

    def note(self, terms: U32, spellings: str, unknown: NDArray[np.bool_]) -> None:
        """Boyer and Moore's majority vote. Terms that no topic knows yet always take part."""
        self.articles += 1
        everyone = self.articles <= _FIRST_VOTERS or self.articles % _VOTING_SHARE == 0
        rows = np.arange(len(terms)) if everyone else unknown.nonzero()[0]
        leaders, lines = self.leaders, spellings.split("\n") if len(rows) else []
        for term, row in zip(terms[rows].tolist(), rows.tolist(), strict=True):
            leader, lead = leaders.get(term, ("", 0))
            if lead == 0:
                leaders[term] = (lines[row], 1)
            elif leader != lines[row]:
                leaders[term] = (leader, lead - 1)
            elif lead < _LARGEST_LEAD:
                leaders[term] = (leader, lead + 1)

    def of(self, terms: list[int]) -> list[str]:
        return [self.leaders[term][0] for term in terms if term in self.leaders]

    def keep_only(self, in_use: list[U32]) -> None:
        spelled = np.fromiter(self.leaders, np.uint32, len(self.leaders))
        for term in spelled[rows_of(np.sort(np.concatenate(in_use)), spelled) < 0].tolist():
            del self.leaders[term]
