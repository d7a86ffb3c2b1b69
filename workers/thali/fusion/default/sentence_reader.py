"""How default-1 reads: each sentence gets a level, and the gravest decides.

Installations keep that model, and those trained on it, in their databases.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thali.domain.evidence import Embedding, Floats
from thali.domain.simhash import pooled
from thali.domain.urgent import is_urgent
from thali.fusion.decision import DecisionRule, at_least, gravest, softmax
from thali.fusion.default.reading import Reading
from thali.fusion.languages import TAUGHT_SCRIPTS
from thali.fusion.ngrams import ngram_logits

_LONGEST_EMPTY = 50  # characters
_UNSURE = 1.0  # log odds of being empty that are nearer to 0 than this call for a review
_CONTEXT = 100  # characters on each side of a sentence that its n-grams come from
_LONGEST_QUOTE = 240


class SentenceReader:
    scripts = TAUGHT_SCRIPTS - {"Arabic", "Assamese"}

    def __init__(self, tensors: Mapping[str, NDArray[Any]], rule: DecisionRule) -> None:
        self._tensors, self._rule = tensors, rule
        self._ngrams = tensors["ngrams"].astype(np.float32)

    def read(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[Reading]:
        each = texts, self._emptiness(texts, embeddings), self._levels(texts, embeddings)
        readings = []
        for text, odds, (probabilities, (start, end)) in zip(*each, strict=True):
            is_empty = odds > 0 and not is_urgent(text)
            is_unsure = odds < _UNSURE if is_empty else odds > -_UNSURE
            readings.append(Reading(probabilities, _quote(text[start:end]), is_empty, is_unsure))
        return readings

    def _emptiness(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[float]:
        """The log odds that each text says nothing about a meal, like a greeting or "see photo"."""
        odds = [float("-inf")] * len(texts)
        short = [n for n, text in enumerate(texts) if len(text) <= _LONGEST_EMPTY]
        by_ngrams = ngram_logits([texts[n] for n in short], self._tensors["empty_ngrams"])
        for n, logit in zip(short, by_ngrams + self._tensors["empty_bias"], strict=True):
            odds[n] = float(logit + pooled(embeddings[n].vectors) @ self._tensors["empty_vector"])
        return odds

    def _levels(
        self, texts: Sequence[str], embeddings: Sequence[Embedding]
    ) -> Iterator[tuple[Floats, tuple[int, int]]]:
        """Each text's probabilities, and the span of the sentence likeliest to reach its level."""
        spans = [embedding.spans for embedding in embeddings]
        passages = list(chain.from_iterable(map(_in_context, texts, spans)))
        head, bias = self._tensors["head"], self._tensors["bias"]
        by_head = np.concatenate([embedding.vectors @ head for embedding in embeddings]) + bias
        each = softmax(by_head + ngram_logits(passages, self._ngrams))
        firsts = [0, *accumulate(map(len, spans[:-1]))]
        fused, reached = gravest(each, firsts), at_least(each)
        ranks = np.maximum(1, self._rule.rank(fused)).tolist()
        for probabilities, own, first, rank in zip(fused, spans, firsts, ranks, strict=True):
            yield probabilities, own[int(reached[first : first + len(own), rank].argmax())]


def _in_context(text: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    return [text[max(0, start - _CONTEXT) : end + _CONTEXT] for start, end in spans]


def _quote(sentence: str) -> str:
    """A long sentence keeps both its ends, as the point often comes last."""
    quote = " ".join(sentence.split())
    if len(quote) <= _LONGEST_QUOTE:
        return quote
    opening, ending = quote[: _LONGEST_QUOTE // 3], quote[-2 * _LONGEST_QUOTE // 3 :]
    return f"{opening.rsplit(' ', 1)[0]} … {ending.split(' ', 1)[-1]}"
