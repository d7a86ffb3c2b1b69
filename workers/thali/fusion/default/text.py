"""The default model's opinion of a text: each sentence is scored, and the gravest decides."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain

import numpy as np
from safetensors.numpy import load

from thali.domain.evidence import Embedding, Floats
from thali.domain.reasons import Reason
from thali.domain.simhash import pooled
from thali.domain.urgent import is_urgent
from thali.fusion.decision import DecisionRule, Opinion, at_least, gravest, softmax
from thali.fusion.languages import LATIN, TAUGHT_SCRIPTS, familiarity, main_script
from thali.fusion.ngrams import in_context, ngram_logits

LONGEST_EMPTY = 50  # characters
_UNSURE = 1.0  # log odds of being empty that are nearer to 0 than this call for a review
_LONGEST_QUOTE = 240


class TextJudge:
    def __init__(self, weights: bytes, rule: DecisionRule) -> None:
        self._tensors = tensors = load(weights)
        self._ngrams = tensors["ngrams"].astype(np.float32)
        self._least_familiar = float(tensors["least_familiar"][0])
        self._rule = rule

    def judge(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[Opinion]:
        if not texts:
            return []
        scripts = list(map(main_script, texts))
        familiar = familiarity(texts, self._tensors["seen"])
        untaught = [
            script not in TAUGHT_SCRIPTS or (script == LATIN and share < self._least_familiar)
            for script, share in zip(scripts, familiar, strict=True)
        ]
        empty = self._emptiness(texts, embeddings)
        opinions = []
        for n, (probabilities, (start, end)) in enumerate(self._read(texts, embeddings)):
            quote = _quote(texts[n][start:end])
            if scripts[n] is None:
                opinion = Opinion(None, Reason.TEXT_HAS_NO_WORDS())
            elif untaught[n]:
                opinion = Opinion(probabilities, Reason.UNTAUGHT_LANGUAGE(quote=quote), True)
            elif empty[n] > 0 and not is_urgent(texts[n]):
                opinion = Opinion(None, Reason.TEXT_IS_EMPTY(), empty[n] < _UNSURE)
            else:
                opinion = Opinion(probabilities, Reason.TEXT_SAYS(quote=quote), empty[n] > -_UNSURE)
            opinions.append(opinion)
        return opinions

    def _emptiness(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[float]:
        """The log odds that each text says nothing about a meal, like a greeting or "see photo"."""
        odds = [float("-inf")] * len(texts)
        short = [n for n, text in enumerate(texts) if len(text) <= LONGEST_EMPTY]
        by_ngrams = ngram_logits([texts[n] for n in short], self._tensors["empty_ngrams"])
        for n, logit in zip(short, by_ngrams + self._tensors["empty_bias"], strict=True):
            odds[n] = float(logit + pooled(embeddings[n].vectors) @ self._tensors["empty_vector"])
        return odds

    def _read(
        self, texts: Sequence[str], embeddings: Sequence[Embedding]
    ) -> Iterator[tuple[Floats, tuple[int, int]]]:
        """Each text's probabilities, and the span of the sentence likeliest to reach its level."""
        spans = [embedding.spans for embedding in embeddings]
        passages = list(chain.from_iterable(map(in_context, texts, spans)))
        head, bias = self._tensors["head"], self._tensors["bias"]
        by_head = np.concatenate([embedding.vectors @ head for embedding in embeddings]) + bias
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
