"""Chooses how to combine two encoders of one modality, by cross-validation on the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifierCV

from thali.domain.errors import BadInput
from thali.domain.evidence import Evidence, Floats
from thali.domain.simhash import pooled
from thali.encoders.pair import WHITENING_FILE, Combiner, PairOptions
from thali.fusion.trained.inputs import usable
from thali.training.data import splits
from thali.training.data.examples import Example, label_ranks
from thali_schema.models import EncoderSpec, digested

WEIGHTS = (0.5, 0.6, 0.7, 0.8)
WHITENED = "PCA-whitened"
_WHITENED_WIDTH = 256
_NEIGHBOURS = 5
_MIN_ROWS = 20

Ranks = NDArray[np.intp]


class PairScore(NamedTuple):
    accuracy: float  # of a linear classifier
    retrieval: float  # the share of a complaint's nearest neighbours that have its label


def _combiners(first: Floats, second: Floats) -> dict[str, Combiner]:
    """Each weight, and a PCA whitening that is fitted to these vectors."""
    joined = Combiner()(first, second)
    pca = PCA(min(_WHITENED_WIDTH, len(joined) // 4, joined.shape[1]), random_state=0).fit(joined)
    axes = pca.components_.T / np.sqrt(pca.explained_variance_ + 1e-8)
    whitening = {"mean": pca.mean_, "axes": np.ascontiguousarray(axes, np.float32)}
    return {f"weight {w}": Combiner(w) for w in WEIGHTS} | {WHITENED: Combiner(whitening=whitening)}


def score(vectors: Floats, ranks: Ranks, train: Ranks, test: Ranks) -> PairScore:
    classifier = RidgeClassifierCV(np.logspace(-1, 2, 4)).fit(vectors[train], ranks[train])
    nearest = np.argsort(-vectors[test] @ vectors[train].T, axis=1)[:, :_NEIGHBOURS]
    same_label = ranks[train][nearest] == ranks[test, None]
    return PairScore(classifier.score(vectors[test], ranks[test]), float(same_label.mean()))


def compare(
    first: Floats, second: Floats, ranks: Ranks, folds: Sequence[tuple[Ranks, Ranks]]
) -> dict[str, PairScore]:
    """Each encoder alone, then each way of joining them, averaged over the folds."""
    found: dict[str, list[PairScore]] = {}
    for train, test in folds:
        combiners = _combiners(first[train], second[train])
        joined = {name: combiner(first, second) for name, combiner in combiners.items()}
        for name, vectors in {"first alone": first, "second alone": second, **joined}.items():
            found.setdefault(name, []).append(score(vectors, ranks, train, test))
    return {name: PairScore(*np.mean(scores, axis=0).tolist()) for name, scores in found.items()}


@dataclass(frozen=True, slots=True)
class TunedPair:
    spec: EncoderSpec
    files: dict[str, bytes]  # those that are new, by SHA-256
    examples: list[Example]  # as the new spec would have embedded them
    scores: dict[str, PairScore]
    chosen: str


def tune(spec: EncoderSpec, examples: Sequence[Example], seed: int) -> TunedPair:
    """Picks the best combiner. `spec` is the equally weighted pair that embedded `examples`."""
    options, modality = PairOptions.model_validate(spec.options), spec.modality
    labelled = [each for each in examples if each.label and usable(each.evidence, modality)]
    if len(labelled) < _MIN_ROWS:
        raise BadInput(
            f"to join two {modality} encoders, {_MIN_ROWS} labelled complaints must have that part"
        )

    def halves(example: Example) -> list[Floats]:
        return np.hsplit(example.evidence.embeddings[modality].vectors, [options.first_width])

    first, second = (np.stack([pooled(halves(each)[n]) for each in labelled]) for n in (0, 1))
    ranks = label_ranks(labelled)
    scores = compare(first, second, ranks, list(splits.by_groups(labelled, ranks, seed)))
    combiners = _combiners(first, second)
    chosen = max(combiners, key=lambda name: scores[name].accuracy + scores[name].retrieval)
    combiner = combiners[chosen]

    def recombined(example: Example) -> Example:
        embeddings = dict(example.evidence.embeddings)
        if modality in embeddings:
            embeddings[modality] = replace(embeddings[modality], vectors=combiner(*halves(example)))
        return replace(example, evidence=Evidence(embeddings, example.evidence.content))

    new = {WHITENING_FILE: save(combiner.whitening)} if combiner.whitening else {}
    digests, files = digested(new)
    changes = {"options": spec.options | {"weight": combiner.weight}, "files": spec.files | digests}
    tuned = spec.model_copy(update=changes)
    return TunedPair(tuned, files, list(map(recombined, examples)), scores, chosen)
