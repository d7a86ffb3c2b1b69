"""The default model's opinion of a text: each sentence is scored, and the gravest decides."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain

import numpy as np
from safetensors.numpy import load

from thali.domain.evidence import Embedding, Floats
from thali.domain.reasons import Reason
from thali.domain.urgent import is_urgent
from thali.fusion.decision import DecisionRule, at_least, gravest, softmax
from thali.fusion.default.emptiness import UNSURE, emptiness
from thali.fusion.default.opinion import Opinion
from thali.fusion.languages import LATIN, TAUGHT_SCRIPTS, familiarity, main_script
from thali.fusion.ngrams import in_context, ngram_logits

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

    def judge(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[Opinion]:
        if not texts:
            return []
        scripts = list(map(main_script, texts))
        familiar = familiarity(texts, self._seen)
        untaught = [
            script not in TAUGHT_SCRIPTS or (script == LATIN and share < self._least_familiar)
            for script, share in zip(scripts, familiar, strict=True)
        ]
        empty = emptiness(texts, embeddings, self._tensors)
        opinions = []
        for n, (probabilities, (start, end)) in enumerate(self._read(texts, embeddings)):
            quote = _quote(texts[n][start:end])
            if scripts[n] is None:
                opinion = Opinion(None, Reason.TEXT_HAS_NO_WORDS())
            elif untaught[n]:
                opinion = Opinion(probabilities, Reason.UNTAUGHT_LANGUAGE(quote=quote), True)
            elif empty[n] > 0 and not is_urgent(texts[n]):
                opinion = Opinion(None, Reason.TEXT_IS_EMPTY(), empty[n] < UNSURE)
            else:
                opinion = Opinion(probabilities, Reason.TEXT_SAYS(quote=quote), empty[n] > -UNSURE)
            opinions.append(opinion)
        return opinions

    def _read(
        self, texts: Sequence[str], embeddings: Sequence[Embedding]
    ) -> Iterator[tuple[Floats, tuple[int, int]]]:
        """Each text's probabilities, and the span of the sentence that gave its level.

        In a harmless text that is the sentence which came nearest.
        """
        spans = [embedding.spans for embedding in embeddings]
        passages = list(chain.from_iterable(map(in_context, texts, spans)))
        by_head = np.concatenate([e.vectors @ self._head for e in embeddings]) + self._bias
        each = softmax(by_head + ngram_logits(passages, self._ngrams))
        firsts = [0, *accumulate(map(len, spans[:-1]))]
        fused, reached = gravest(each, firsts), at_least(each)
        ranks = np.maximum(1, self._rule.rank(fused)).tolist()
        for probabilities, own, first, rank in zip(fused, spans, firsts, ranks, strict=True):
            yield probabilities, own[int(reached[first : first + len(own), rank].argmax())]


def _quote(sentence: str) -> str:
    """A long sentence keeps both its ends, as the point often comes last."""
    quote = " ".join(sentence.split())
    if len(quote) <= _LONGEST_QUOTE:
        return quote
    opening, ending = quote[: _LONGEST_QUOTE // 3], quote[-2 * _LONGEST_QUOTE // 3 :]
    return f"{opening.rsplit(' ', 1)[0]} … {ending.split(' ', 1)[-1]}"
