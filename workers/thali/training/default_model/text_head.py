"""Fits the default text head: the adapter's head blended with n-grams, and the emptiness test."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.numpy import save
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from thali.domain.evidence import Content, Embedding, Floats
from thali.domain.simhash import pooled
from thali.fusion.default.text import LONGEST_EMPTY
from thali.fusion.languages import LATIN, familiarity, main_script, seen_spellings
from thali.fusion.ngrams import in_context, ngram_logits, ngram_matrix
from thali.training.data.embedding import Embedder
from thali.training.default_model.augment import augment_text, romanised
from thali.training.default_model.corpus import SAYS_NOTHING, Sample
from thali.training.default_model.text_adapter import TrainedAdapter, sentence_loss
from thali_schema.words import LEVELS, Modality

BUCKETS = 2**18
_EMPTINESS_BUCKETS = 2**16
_COPIES = 3  # of each text for the n-grams: the original, and the rest augmented
_LABEL_NOISE = 0.02  # a model wrote the labels and nobody checked them, so none is certain
_UNFAMILIAR_SHARE = 0.01  # of Latin-script texts in known languages, sent to review needlessly


@dataclass(frozen=True, slots=True)
class HeadCalibration:
    ngram_scale: float
    tensors: dict[str, Floats]  # those that stay the same when the n-grams are fitted again


def calibrate(
    trained: TrainedAdapter,
    ngrams: Floats,
    train: Sequence[Sample],
    held_out: Sequence[Sample],
    embeddings: Sequence[Embedding],
) -> HeadCalibration:
    """Finds the blend of the two classifiers under which the held-out labels are most likely."""
    by_head = np.concatenate([e.vectors for e in embeddings]) @ trained.weights + trained.bias
    pairs = zip(held_out, embeddings, strict=True)
    by_ngrams = ngram_logits([p for s, e in pairs for p in in_context(s.text, e.spans)], ngrams)
    owners = torch.tensor([n for n, e in enumerate(embeddings) for _ in e.spans])
    ranks = torch.tensor([sample.rank for sample in held_out])

    def loss(blend: Floats) -> float:
        logits = blend[0] * by_head + blend[1] * by_ngrams + np.r_[0, blend[2:]]
        return float(sentence_loss(torch.from_numpy(logits), owners, ranks, _LABEL_NOISE))

    best = minimize(loss, [0.7, 0.3, 0, 0, 0], method="Powell").x
    seen = _seen_spellings(train)
    familiar = familiarity([s.text for s in held_out if main_script(s.text) == LATIN], seen)
    head_scale, ngram_scale = best[:2].tolist()
    tensors = {
        "head": trained.weights * head_scale,
        "bias": (trained.bias * head_scale + np.r_[0, best[2:]]).astype(np.float32),
        "least_familiar": np.array([np.quantile(familiar, _UNFAMILIAR_SHARE)], np.float32),
    }
    return HeadCalibration(ngram_scale, tensors)


def head_file(
    calibration: HeadCalibration, ngrams: Floats, emptiness: dict[str, Floats], train: list[Sample]
) -> bytes:
    """The file that `TextJudge` reads."""
    scaled = (ngrams * calibration.ngram_scale).astype(np.float16)
    seen = _seen_spellings(train)
    return save({**calibration.tensors, **emptiness, "ngrams": scaled, "seen": seen})


def _seen_spellings(samples: Sequence[Sample]) -> np.typing.NDArray[np.uint8]:
    return seen_spellings([romanised(sample.text) for sample in samples])


def fit_ngrams(samples: Sequence[Sample]) -> Floats:
    """Buckets × levels: logistic regression on n-grams, scaled by their log-count ratios."""
    rng = random.Random(0)
    texts = [sample.text for sample in samples]
    texts += [augment_text(s.text, s.language, rng) for _ in range(_COPIES - 1) for s in samples]
    ranks = np.tile([sample.rank for sample in samples], _COPIES)
    features = _ngram_features(texts, BUCKETS)
    counts = features.sign().T @ np.eye(len(LEVELS))[ranks] / _COPIES + 1
    rates = counts / counts.sum(0)
    scales = 0.1 + np.abs(np.log(rates / rates.mean(1, keepdims=True))).max(1)
    regression = LogisticRegression(C=20 / _COPIES, fit_intercept=False, max_iter=300)
    regression.fit(features @ sparse.diags(scales), ranks)
    weights: Floats = np.ascontiguousarray(regression.coef_.T * scales[:, None], np.float32)
    return weights


def _ngram_features(texts: Sequence[str], count: int) -> sparse.csr_array:
    hits = ngram_matrix(texts, count)
    return sparse.diags_array((np.diff(hits.indptr) + 1.0) ** -0.5) @ hits


def fit_emptiness(samples: Sequence[Sample], embedder: Embedder) -> dict[str, Floats]:
    """Tells texts that say nothing about a meal from the rest. `samples` must hold both."""
    short = [sample for sample in samples if len(sample.text) <= LONGEST_EMPTY]
    texts = [sample.text for sample in short]
    evidence = embedder.embed(map(Content, texts))
    vectors = np.stack([pooled(each.embeddings[Modality.TEXT].vectors) for each in evidence])
    features = sparse.hstack([_ngram_features(texts, _EMPTINESS_BUCKETS), vectors])
    regression = LogisticRegression(C=30, max_iter=500)
    regression.fit(features.tocsr(), [sample.rank == SAYS_NOTHING for sample in short])
    by_ngrams, by_vector = np.split(regression.coef_[0].astype(np.float32), [_EMPTINESS_BUCKETS])
    bias = regression.intercept_.astype(np.float32)
    return {"empty_ngrams": by_ngrams, "empty_vector": by_vector, "empty_bias": bias}
