"""The default model's opinion of a text: each sentence is scored, and the gravest decides."""

import numpy as np
from safetensors.numpy import load

from thali.evidence import Embedding, Floats
from thali.fusion.decision import DecisionRule, at_least, gravest, softmax
from thali.fusion.emptiness import UNSURE, emptiness
from thali.fusion.languages import LATIN, TAUGHT_SCRIPTS, familiarity, main_script
from thali.fusion.ngrams import ngram_logits
from thali.fusion.opinion import Opinion
from thali.urgent import is_urgent

_LONGEST_QUOTE = 240


class TextJudge:
    def __init__(self, weights: bytes, rule: DecisionRule) -> None:
        self._tensors = tensors = load(weights)
        self._head: Floats = tensors["head"]
        self._bias: Floats = tensors["bias"]
        self._ngrams = tensors["ngrams"].astype(np.float32)
        self._seen = tensors["seen"]
        self._least_familiar = float(tensors["least_familiar"][0])
        self._rule = rule

    def judge(self, text: str, embedding: Embedding) -> Opinion:
        script = main_script(text)
        if script is None:
            return Opinion(None, "the text has no words")
        untaught = script not in TAUGHT_SCRIPTS or (
            script == LATIN and familiarity(text, self._seen) < self._least_familiar
        )
        empty = emptiness(text, embedding, self._tensors)
        if empty > 0 and not untaught and not is_urgent(text):
            return Opinion(None, "the text says nothing about the meal", doubtful=empty < UNSURE)
        logits = embedding.vectors.astype(np.float32) @ self._head + self._bias
        each = softmax(logits + ngram_logits(text, embedding.spans, self._ngrams))
        probabilities = gravest(each)
        start, end = embedding.spans[self._weightiest(each, probabilities)]
        reason = f"the text says: “{_quote(text[start:end])}”"
        if untaught:
            warning = "in a language or spelling that the model was not taught"
            return Opinion(probabilities, f"{warning}, {reason}", doubtful=True)
        return Opinion(probabilities, reason, doubtful=empty > -UNSURE)

    def _weightiest(self, each: Floats, probabilities: Floats) -> int:
        """The sentence that gave the level; in a harmless text, the one that came nearest."""
        if len(each) == 1:
            return 0
        return int(at_least(each)[:, max(1, int(self._rule.rank(probabilities)))].argmax())


def _quote(sentence: str) -> str:
    """A long sentence keeps both its ends, as the point often comes last."""
    quote = " ".join(sentence.split())
    if len(quote) <= _LONGEST_QUOTE:
        return quote
    opening, ending = quote[: _LONGEST_QUOTE // 3], quote[-2 * _LONGEST_QUOTE // 3 :]
    return f"{opening.rsplit(' ', 1)[0]} … {ending.split(' ', 1)[-1]}"
