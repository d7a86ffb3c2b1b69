"""Tells a text that says nothing about a meal: a greeting, a plea, or "see photo"."""

from collections.abc import Mapping

from thali.evidence import Embedding, Floats
from thali.fusion.ngrams import ngram_logits
from thali.signatures import pooled

LONGEST = 50  # characters
UNSURE = 1.0  # log odds this near to even ask for review


def emptiness(text: str, embedding: Embedding, tensors: Mapping[str, Floats]) -> float:
    """The log odds that it is empty."""
    if len(text) > LONGEST:
        return float("-inf")
    by_ngrams = ngram_logits(text, [(0, len(text))], tensors["empty_ngrams"])[0]
    by_vector = pooled(embedding.vectors) @ tensors["empty_vector"]
    return float(by_ngrams + by_vector + tensors["empty_bias"][0])
