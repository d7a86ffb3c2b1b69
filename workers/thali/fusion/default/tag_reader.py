"""Reads a text by its gravest words: it has a violation if any of its words is tagged with one.

Two taggers are blended, window by window: the text encoder's, and one that reads spellings.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thali.domain.durations import afterthoughts, days_in
from thali.domain.evidence import Cues, Embedding, Floats
from thali.fusion.decision import DecisionRule, Finding, exactly
from thali.fusion.default.quotes import quote_at, quote_span
from thali.fusion.default.reading import Reading
from thali.fusion.default.tags import ABOUT_MEALS, RANKS, reached
from thali.fusion.default.word_tagger import WordTagger
from thali.fusion.languages import TAUGHT_SCRIPTS
from thali_schema.words import CATEGORIES, Category

_LEAST_CHANCE = 0.05  # under this, a violation cannot set a level even with others
_EMPTY = 0.25  # a text is empty if its chance of being about a meal is under this
_SURELY_EMPTY = 0.1
_SEEN = -1.0  # a logit


def window_cues(
    words: WordTagger, texts: Sequence[str], embeddings: Sequence[Embedding]
) -> tuple[Cues, Cues]:
    """For each window of each text, the encoder's cues and the word tagger's."""
    by_encoder = np.concatenate([part.cues for part in embeddings if part.cues is not None])
    return by_encoder, words.cues(texts, [part.spans for part in embeddings])


class TagReader:
    scripts = TAUGHT_SCRIPTS

    def __init__(self, tensors: Mapping[str, NDArray[Any]], rule: DecisionRule) -> None:
        self._words, self._rule = WordTagger(tensors), rule
        self._by_encoder, self._by_words, self._bias = tensors["blend"]

    def read(self, texts: Sequence[str], embeddings: Sequence[Embedding]) -> list[Reading]:
        cues, by_words = window_cues(self._words, texts, embeddings)
        logits = self._by_encoder * cues["logit"] + self._by_words * by_words["logit"] + self._bias
        firsts = [0, *accumulate(len(part.spans) for part in embeddings)]
        best = np.array([first + logits[first:end].argmax(0) for first, end in pairwise(firsts)])
        chances = (1 + np.tanh(np.take_along_axis(logits, best, 0) / 2)) / 2
        probabilities = exactly(reached(chances))
        ranks = self._rule.rank(probabilities)
        # The likeliest violation of the level given, or the likeliest of all if there is none.
        eligible = (ranks[:, None] == RANKS) | (ranks[:, None] == 0)
        decisive = (chances[:, :ABOUT_MEALS] * eligible).argmax(1)
        # The word tagger sees only near words, so it points better, if it saw anything.
        places = np.where(by_words["logit"] > _SEEN, by_words["end"], cues["end"])
        ends = np.take_along_axis(places, best, 0)
        columns = chances.tolist(), ends.tolist(), decisive.tolist()
        return list(map(_reading, texts, probabilities, *columns))


def _reading(
    text: str, probabilities: Floats, chances: list[float], ends: list[int], decisive: int
) -> Reading:
    findings = {
        n: Finding(category, chances[n], quote_at(text, ends[n]), _days(category, text, ends[n]))
        for n, category in enumerate(CATEGORIES)
        if chances[n] >= _LEAST_CHANCE
    }
    quote = findings[decisive].quote if decisive in findings else quote_at(text, ends[ABOUT_MEALS])
    # Any hint of a violation is about a meal, whatever the tag for that says.
    is_empty = chances[ABOUT_MEALS] < _EMPTY and probabilities[0] > 1 - _SURELY_EMPTY
    is_unsure = is_empty and chances[ABOUT_MEALS] > _SURELY_EMPTY
    return Reading(probabilities, quote, bool(is_empty), bool(is_unsure), list(findings.values()))


def _days(category: Category, text: str, end: int) -> int | None:
    """From the quote, or else from a brief sentence after it, such as "It has been a week"."""
    if category is not Category.NO_MEALS:
        return None
    start, stop = quote_span(text, end)
    brief = map(days_in, afterthoughts(text, stop))
    return days_in(text[start:stop], near=end - start) or next(filter(None, brief), None)
