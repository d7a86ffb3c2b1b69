"""Runs the corpus's texts together, as chat messages and transcripts do."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import regex
from numpy.typing import NDArray

from thali.training.default_model.augment import augment_text
from thali.training.default_model.corpus import Sample

_OTHERS = (0, 0, 0, 0, 1, 1, 1, 2, 2, 4)  # how many texts join one, drawn from these
_HARMLESS_SHARE = 0.8  # of the texts that join
_LONGEST_OTHER = 140  # characters
_PUNCTUATION = regex.compile(r"\p{P}+(?=\s|$)")


@dataclass(frozen=True, slots=True)
class Passage:
    """Texts that are read as one. Each keeps its labels, which teaches where a fact stands."""

    text: str
    samples: Sequence[Sample]
    ends: Sequence[int]  # of each sample's words in `text`


def compose(samples: Sequence[Sample], rng: random.Random) -> list[Passage]:
    """One passage for each sample, augmented anew. Others that join it are mostly harmless."""
    pools: dict[tuple[str, bool], list[Sample]] = defaultdict(list)
    for sample in samples:
        if len(sample.text) <= _LONGEST_OTHER:
            pools[sample.language, not sample.violations].append(sample)

    def other(language: str) -> Sample:
        spoken = language if rng.random() < 0.85 else rng.choice(("en", "hi-Latn"))
        return rng.choice(pools[spoken, rng.random() < _HARMLESS_SHARE] or samples)

    return [
        _joined([sample, *(other(sample.language) for _ in range(rng.choice(_OTHERS)))], rng)
        for sample in samples
    ]


def _joined(samples: list[Sample], rng: random.Random) -> Passage:
    rng.shuffle(samples)
    pieces = [augment_text(sample.text, sample.language, rng) for sample in samples]
    gap = rng.choice((" ", ", ", ". ", "\n"))
    if rng.random() < (0.5 if len(samples) > 1 else 0.25):
        pieces, gap = [_PUNCTUATION.sub("", piece) or piece for piece in pieces], " "
    ends = accumulate(len(piece) + len(gap) for piece in pieces)
    return Passage(gap.join(pieces), samples, list(ends))


def batches_per_epoch(samples: Sequence[Sample], batch_size: int) -> int:
    return max(1, len(samples) // batch_size)


def passage_batches(
    samples: Sequence[Sample],
    epochs: int,
    batch_size: int,
    seed: int,
    lengths: Callable[[list[str]], Iterable[int]] | None = None,
) -> Iterator[list[Passage]]:
    """With `lengths`, passages of about one length share a batch, which spares padding."""
    rng, count = random.Random(seed), batches_per_epoch(samples, batch_size)
    for _ in range(epochs):
        passages = compose(rng.sample(samples, len(samples)), rng)
        if lengths:
            blurred = [n * rng.uniform(1, 1.1) for n in lengths([p.text for p in passages])]
            passages = [passages[n] for n in np.argsort(blurred)]
        for n in rng.sample(range(count), count):
            yield passages[n * len(passages) // count : (n + 1) * len(passages) // count]


def owners_of(passages: Sequence[Passage], ends: Sequence[Sequence[int]]) -> NDArray[np.intp]:
    """For the end of each token of each passage, the number of its sample in the batch."""
    firsts = accumulate((len(passage.samples) for passage in passages[:-1]), initial=0)
    each = zip(passages, ends, firsts, strict=True)
    return np.concatenate([np.searchsorted(p.ends, own) + first for p, own, first in each])
