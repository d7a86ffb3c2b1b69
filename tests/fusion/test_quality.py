"""On real texts that the model was never taught. The floors lie a little under the model card."""

import numpy as np
import pytest

from thali.domain.evidence import Content
from thali.encoders.runtime.devices import pick_device
from thali.registry import bundled
from thali.training.data.embedding import Embedder
from thali.training.data.examples import Example
from thali.training.evaluation.evaluate import predict
from thali.training.evaluation.metrics import measure
from thali_schema.words import Modality, Severity

pytestmark = pytest.mark.model


def cases_of(rows, embedder):
    evidence = embedder.embed(Content(row["text"]) for row in rows)
    return [
        Example("", e, Severity(row["severity"])) for e, row in zip(evidence, rows, strict=True)
    ]


@pytest.fixture(scope="module")
def cases(meal_texts, embedder):
    return cases_of(meal_texts, embedder)


def test_real_texts_are_scored_as_well_as_the_model_card_says(cases, scorer, meal_texts):
    predictions = predict(scorer, cases)
    quality = measure(predictions)
    assert quality.macro_f1.value >= 0.84
    assert quality.levels["critical"].recall.value >= 0.97
    assert quality.sent_to_review.value <= 0.2
    assert quality.calibration_error.value <= 0.1
    outside_english = [row["language"] != "en" for row in meal_texts]
    assert (predictions.ranks == predictions.truth)[outside_english].mean() >= 0.77


def test_the_tuned_runtime_agrees_with_plain_float32(cases, scorer, meal_texts, monkeypatch):
    monkeypatch.setenv("THALI_PRECISION", "float32")
    reference = Embedder(bundled.default_spec().encoders, bundled.default_file, pick_device("cpu"))
    plain_cases = cases_of(meal_texts, reference)
    tuned, plain = (
        np.concatenate([case.evidence.embeddings[Modality.TEXT].vectors for case in each])
        for each in (cases, plain_cases)
    )
    cosines = (tuned * plain).sum(1) / np.linalg.norm(tuned, axis=1) / np.linalg.norm(plain, axis=1)
    assert cosines.mean() >= 0.99
    assert cosines.min() >= 0.97
    assert (predict(scorer, cases).ranks == predict(scorer, plain_cases).ranks).mean() >= 0.99
