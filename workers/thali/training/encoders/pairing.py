"""Chooses how to join two encoders of one modality, by what works on the user's labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifierCV

from thali.domain.errors import BadInput
from thali.domain.evidence import Evidence, Floats
from thali.domain.simhash import pooled
from thali.encoders.pair import WHITENING_FILE, Joining, PairOptions
from thali.fusion.trained.inputs import usable
from thali.training.data import splits
from thali.training.data.examples import Example
from thali_schema.models import EncoderSpec, digested

WEIGHTS = (0.5, 0.6, 0.7, 0.8)
WHITENED = "PCA-whitened"
_WHITENED_WIDTH = 256
_NEIGHBOURS = 5
_FEWEST = 20

Ranks = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Merit:
    accuracy: float  # of a linear classifier
    retrieval: float  # the share of a complaint's nearest neighbours that have its label


def whitening(first: Floats, second: Floats) -> Joining:
    joined = Joining()(first, second)
    pca = PCA(min(_WHITENED_WIDTH, len(joined) // 4, joined.shape[1]), random_state=0).fit(joined)
    axes = pca.components_.T / np.sqrt(pca.explained_variance_ + 1e-8)
    return Joining(whitening={"mean": pca.mean_, "axes": np.ascontiguousarray(axes, np.float32)})


def _ways(first: Floats, second: Floats) -> dict[str, Joining]:
    return {f"weight {w}": Joining(w) for w in WEIGHTS} | {WHITENED: whitening(first, second)}


def merit(vectors: Floats, ranks: Ranks, known: Ranks, tested: Ranks) -> Merit:
    classifier = RidgeClassifierCV(np.logspace(-1, 2, 4)).fit(vectors[known], ranks[known])
    nearest = np.argsort(-vectors[tested] @ vectors[known].T, axis=1)[:, :_NEIGHBOURS]
    alike = ranks[known][nearest] == ranks[tested, None]
    return Merit(classifier.score(vectors[tested], ranks[tested]), float(alike.mean()))


def compare(
    first: Floats, second: Floats, ranks: Ranks, folds: Sequence[tuple[Ranks, Ranks]]
) -> dict[str, Merit]:
    """Each encoder alone, then each way of joining them, averaged over the folds."""
    found: dict[str, list[Merit]] = {}
    for known, tested in folds:
        joined = {
            name: way(first, second) for name, way in _ways(first[known], second[known]).items()
        }
        for name, vectors in {"first alone": first, "second alone": second, **joined}.items():
            found.setdefault(name, []).append(merit(vectors, ranks, known, tested))
    return {
        name: Merit(*np.mean([(m.accuracy, m.retrieval) for m in merits], axis=0).tolist())
        for name, merits in found.items()
    }


@dataclass(frozen=True, slots=True)
class Tuned:
    spec: EncoderSpec
    files: dict[str, bytes]  # those that are new, by SHA-256
    examples: list[Example]  # as the new spec would have embedded them
    merits: dict[str, Merit]
    chosen: str


def tune(spec: EncoderSpec, examples: Sequence[Example], seed: int) -> Tuned:
    """`spec` is a pair with equal weights, and embedded `examples`."""
    options, modality = PairOptions.model_validate(spec.options), spec.modality
    having = [
        example for example in examples if example.label and usable(example.evidence, modality)
    ]
    if len(having) < _FEWEST:
        raise BadInput(
            f"to join two {modality} encoders, {_FEWEST} labelled complaints must have that part"
        )

    def halves(example: Example) -> list[Floats]:
        return np.hsplit(example.evidence.embeddings[modality].vectors, [options.first_width])

    first, second = (np.stack([pooled(halves(each)[n]) for each in having]) for n in (0, 1))
    ranks = np.array([example.label.rank for example in having if example.label], np.intp)
    merits = compare(first, second, ranks, list(splits.by_groups(having, ranks, seed)))
    ways = _ways(first, second)
    chosen = max(ways, key=lambda name: merits[name].accuracy + merits[name].retrieval)
    way = ways[chosen]

    def rejoined(example: Example) -> Example:
        embeddings = dict(example.evidence.embeddings)
        if modality in embeddings:
            embeddings[modality] = replace(embeddings[modality], vectors=way(*halves(example)))
        return replace(example, evidence=Evidence(embeddings, example.evidence.content))

    new = {WHITENING_FILE: save(way.whitening)} if way.whitening else {}
    digests, files = digested(new)
    changes = {"options": spec.options | {"weight": way.weight}, "files": spec.files | digests}
    return Tuned(
        spec.model_copy(update=changes), files, list(map(rejoined, examples)), merits, chosen
    )
