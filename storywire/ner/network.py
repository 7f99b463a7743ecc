"""Running the network of a standard spaCy recogniser, with less overhead than its own loop has.

spaCy makes the tokens and the features, and thinc runs the layers, on quicker arithmetic. spaCy's
greedy search takes the GIL hundreds of times a token, so that is a kernel. A test holds the
entities equal to spaCy's own.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.attrs import IDS, IS_SPACE  # type: ignore[import-not-found]
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import NumpyOps

from storywire.models.kernel import F32, I64, U64, kernel
from storywire.ner.layers import quicken

_BEGIN, _IN, _LAST, _UNIT, _OUT, _NEVER = range(6)
_ARCHITECTURE = {
    "@architectures": "spacy.TransitionBasedParser.v2",
    "state_type": "ner",
    "extra_state_tokens": False,
    "use_upper": True,
}


class _Scorer(NamedTuple):
    """The layers that score a state's moves, and what each move does."""

    hidden_bias: F32  # by unit and piece
    weights: F32  # by unit and move
    bias: F32
    actions: I64
    labels: I64


class Network(NamedTuple):
    encoder: Any
    features: Any
    scorer: _Scorer
    labels: list[str]

    @classmethod
    def of(cls, nlp: Language) -> Self | None:
        """None unless the pipeline is one plain, greedy recogniser."""
        if nlp.pipe_names != ["ner"] or nlp.get_pipe_meta("ner").factory != "ner":
            return None
        recogniser: Any = nlp.get_pipe("ner")
        model, built_as = recogniser.model, nlp.get_pipe_config("ner")["model"]
        # Another encoder's layers might multiply by something other than their weights.
        encoder = str(built_as.get("tok2vec"))
        usual = "MaxoutWindowEncoder" in encoder or "HashEmbedCNN" in encoder
        if not (
            usual and isinstance(model.ops, NumpyOps) and _ARCHITECTURE.items() <= built_as.items()
        ):
            return None
        quicken(model)
        _skip_unused_attributes(nlp.vocab, model)
        names = map(recogniser.moves.get_class_name, range(recogniser.moves.n_moves))
        moves = [name.partition("-")[::2] for name in names]
        labels = [label for _, label in moves]
        actions = [
            "BILUO".index(action) if label or action == "O" else _NEVER for action, label in moves
        ]
        for move in model.attrs["unseen_classes"]:
            actions[move] = _NEVER
        lower, upper = model.get_ref("lower"), model.get_ref("upper")
        scorer = _Scorer(
            np.array(lower.get_param("b")),
            np.array(upper.get_param("W").T, order="C"),
            np.array(upper.get_param("b")),
            np.array(actions),
            np.array([labels.index(label) for label in labels]),
        )
        return cls(model.get_ref("tok2vec"), lower, scorer, labels)

    def entities(self, docs: Sequence[Doc]) -> list[tuple[int, int, int, str]]:
        """Each entity's doc, its first token, its last token and its label."""
        ends = np.cumsum([len(doc) for doc in docs])
        if not ends[-1]:
            return []
        blank: Any = np.concatenate([doc.to_array(IS_SPACE) for doc in docs])
        features = self.features.predict(self.encoder.predict(docs))
        found = _search(self.scorer, features.reshape(len(features), 3, -1), ends, blank)
        return [
            (doc, first, last, self.labels[label]) for doc, first, last, label in found.tolist()
        ]


def _skip_unused_attributes(vocab: Any, model: Any) -> None:
    """For each new word spaCy would work out whether it is a number, an address and much else."""
    names = [name for layer in model.walk() for name in layer.attrs.get("columns", ())]
    used = {IS_SPACE, *(IDS.get(name, name) for name in names)}
    getters = vocab.lex_attr_getters
    vocab.lex_attr_getters = {key: getters[key] for key in used & getters.keys()}


@kernel
def _search(scorer: _Scorer, features: F32, ends: I64, blank: U64) -> I64:
    """Take the best allowed move at each token: begin, in, last, unit or out.

    A state's features are its token and, inside an entity, that entity's first token and the one
    before this. Row 0 of `features` stands for no token.
    """
    units, pieces = scorer.hidden_bias.shape
    hidden_bias = scorer.hidden_bias.reshape(-1)
    sums, scores = np.empty_like(hidden_bias), np.empty_like(scorer.bias)
    found, count, start = np.empty((len(blank), 4), np.int64), 0, 0
    for doc, end in enumerate(ends):
        first = label = -1
        for token in range(start, end):
            inside = first >= 0
            own, opening = features[token + 1, 0], features[first + 1, 1]
            before = features[token if inside else 0, 2]
            for index in range(len(sums)):
                sums[index] = own[index] + opening[index] + before[index] + hidden_bias[index]
            scores[:] = scorer.bias
            for unit in range(units):
                strongest = sums[unit * pieces]
                for piece in range(1, pieces):
                    strongest = max(strongest, sums[unit * pieces + piece])
                for move in range(len(scores)):
                    scores[move] += strongest * scorer.weights[unit, move]
            best = -1
            for move, action in enumerate(scorer.actions):
                if inside:
                    allowed = action in (_IN, _LAST) and scorer.labels[move] == label
                else:
                    opens = action in (_BEGIN, _UNIT)
                    allowed = action == _OUT or (opens and not blank[token])
                allowed &= token + 1 < end or action not in (_BEGIN, _IN)
                if allowed and (best < 0 or scores[move] > scores[best]):
                    best = move
            action = scorer.actions[best] if best >= 0 else _LAST
            if action in (_BEGIN, _UNIT):
                first, label = token, scorer.labels[best]
            if action in (_LAST, _UNIT):
                found[count] = doc, first - start, token - start, label
                first, count = -1, count + 1
        start = end
    return found[:count]
