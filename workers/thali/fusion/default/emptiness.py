"""Tells a text that says nothing about a meal: a greeting, a plea, or "see photo"."""

from collections.abc import Mapping, Sequence

from thali.domain.evidence import Embedding, Floats
from thali.domain.simhash import pooled
from thali.fusion.ngrams import ngram_logits

LONGEST = 50  # characters
UNSURE = 1.0  # log odds this near to even ask for review


def emptiness(
    texts: Sequence[str], embeddings: Sequence[Embedding], tensors: Mapping[str, Floats]
) -> list[float]:
    """The log odds that each is empty."""
    odds = [float("-inf")] * len(texts)
    short = [n for n, text in enumerate(texts) if len(text) <= LONGEST]
    by_ngrams = ngram_logits([texts[n] for n in short], tensors["empty_ngrams"])
    for n, logit in zip(short, by_ngrams + tensors["empty_bias"], strict=True):
        odds[n] = float(logit + pooled(embeddings[n].vectors) @ tensors["empty_vector"])
    return odds
