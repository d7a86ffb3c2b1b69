"""Fits the default model's test for texts that say nothing about a meal."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from thali.domain.evidence import Content, Floats
from thali.domain.simhash import pooled
from thali.fusion.default.text import LONGEST_EMPTY
from thali.training.data.embedding import Embedder
from thali.training.default_model.corpus import SAYS_NOTHING, Sample
from thali.training.default_model.text_ngrams import ngram_features
from thali_schema.words import Modality

_BUCKETS = 2**16


def fit_emptiness(samples: Sequence[Sample], embedder: Embedder) -> dict[str, Floats]:
    """`samples` are reports and empty texts together."""
    short = [sample for sample in samples if len(sample.text) <= LONGEST_EMPTY]
    evidence = embedder.embed(Content(sample.text) for sample in short)
    vectors = np.stack([pooled(each.embeddings[Modality.TEXT].vectors) for each in evidence])
    features = sparse.hstack([ngram_features([s.text for s in short], _BUCKETS), vectors])
    regression = LogisticRegression(C=30, max_iter=500)
    regression.fit(features.tocsr(), [sample.rank == SAYS_NOTHING for sample in short])
    by_ngrams, by_vector = np.split(regression.coef_[0].astype(np.float32), [_BUCKETS])
    bias = regression.intercept_.astype(np.float32)
    return {"empty_ngrams": by_ngrams, "empty_vector": by_vector, "empty_bias": bias}
