"""Reads a complaint's words that came in a field, such as `Description`, and not as its text."""

from safetensors.numpy import load

from thali.domain.garbled import garbling
from thali.fusion.default.word_tagger import WordTagger, word_ends
from thali_schema.words import CATEGORIES, Category

_TAGGED = 0.0  # a logit: more likely than not


class FieldWords:
    """By their spelling alone, since no encoder embeds them."""

    def __init__(self, weights: bytes) -> None:
        tensors = load(weights)
        self._tagger = WordTagger(tensors) if "words.table" in tensors else None  # not in default-1

    def read(self, text: str) -> list[Category]:
        if not (self._tagger and word_ends(text)):
            return []
        if (garbled := garbling(text)) and not garbled.partly_readable:
            return []
        strongest = self._tagger.logits([text]).max(0)
        return [category for n, category in enumerate(CATEGORIES) if strongest[n] >= _TAGGED]
