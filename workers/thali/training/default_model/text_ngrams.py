"""Fits the default model's character n-gram weights."""

import random
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from thali.domain.evidence import Floats
from thali.fusion.ngrams import ngram_matrix
from thali.training.default_model.augment import variant
from thali.training.default_model.corpus import Sample
from thali_schema.words import LEVELS

BUCKETS = 2**18
_VARIANTS = 2


def fit_ngrams(samples: Sequence[Sample]) -> Floats:
    """Buckets × levels: logistic regression on n-grams scaled by how one-sided they are."""
    chance = random.Random(0)
    texts = [sample.text for sample in samples]
    texts += [variant(s.text, s.language, chance) for _ in range(_VARIANTS) for s in samples]
    ranks = np.tile([sample.rank for sample in samples], 1 + _VARIANTS)
    features = ngram_features(texts, BUCKETS)
    counts = features.sign().T @ np.eye(len(LEVELS))[ranks] / (1 + _VARIANTS) + 1
    rates = counts / counts.sum(0)
    scales = 0.1 + np.abs(np.log(rates / rates.mean(1, keepdims=True))).max(1)
    regression = LogisticRegression(C=20 / (1 + _VARIANTS), fit_intercept=False, max_iter=300)
    regression.fit(features @ sparse.diags(scales), ranks)
    weights: Floats = np.ascontiguousarray(regression.coef_.T * scales[:, None], np.float32)
    return weights


def ngram_features(texts: Sequence[str], count: int) -> sparse.csr_array:
    hits = ngram_matrix(texts, count)
    return sparse.diags_array((np.diff(hits.indptr) + 1.0) ** -0.5) @ hits
