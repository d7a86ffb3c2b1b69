"""With the real default model, whose own texts stand for complaints that it gets right."""

import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.commands import ROOT
from tests.support.rig import jpeg, shared_encoder
from thali.domain.evidence import Content, Evidence
from thali.fusion.loading import load_scorer
from thali.registry import bundled
from thali.training.data.examples import Example
from thali.training.default_model.corpus import read_corpus
from thali.training.fusion.trainer import TrainingConfig, train_model
from thali_schema.words import LEVELS, Modality, Severity

pytestmark = pytest.mark.model

DEFAULT = bundled.default_spec()


def embedded(modality, contents):
    parts = shared_encoder(DEFAULT.encoders[modality]).encode(contents)
    return [Evidence({modality: part}, c) for part, c in zip(parts, contents, strict=True)]


@pytest.fixture(scope="module")
def examples():
    english = [s for s in read_corpus(ROOT / "workers" / "corpus") if s.language == "en"]
    short = [sample for sample in english if len(sample.text) < 90]
    samples = random.Random(0).sample(short, 150)
    evidence = embedded(Modality.TEXT, [Content(sample.text) for sample in samples])
    return [Example(str(n), evidence[n], LEVELS[s.rank]) for n, s in enumerate(samples)]


def learn(labels):
    model = train_model(
        "few", labels, DEFAULT.encoders, bundled.default_file, TrainingConfig(), DEFAULT
    )
    return model.report, load_scorer(model.spec, model.files)


def accuracy(scorer, examples):
    verdicts = scorer.score([example.evidence for example in examples])
    return np.mean([v.severity is e.label for v, e in zip(verdicts, examples, strict=True)])


def test_labels_that_only_correct_are_learnt_without_wrecking_the_rest(examples):
    def about_portions(example):
        words = ("egg", "milk", "little", "less", "small", "only", "half", "no ", "not ")
        text = example.evidence.content.text.lower()
        return example.label is Severity.MEDIUM and any(word in text for word in words)

    corrections = [replace(e, label=Severity.HIGH) for e in examples if about_portions(e)]
    report, scorer = learn(corrections)
    assert report.strategy == "corrections"
    assert any("Most labels correct" in note for note in report.notes)
    assert accuracy(scorer, corrections) > 0.5
    assert accuracy(scorer, [e for e in examples if e.label is not Severity.MEDIUM]) > 0.9


def test_what_the_labels_never_showed_is_still_judged_by_the_default_model(examples):
    mild = [replace(e, label=Severity.LOW) for e in examples if e.label is not Severity.CRITICAL]
    _, scorer = learn(mild[:50])
    assert accuracy(scorer, [e for e in examples if e.label is Severity.CRITICAL]) > 0.9

    meal = (ROOT / "docs" / "examples" / "photos" / "meal.jpg").read_bytes()
    photos = embedded(Modality.IMAGE, [Content(photos=[meal]), Content(photos=[jpeg()])])
    by_default = load_scorer(DEFAULT, bundled.default_file).score(photos)
    for own, default in zip(scorer.score(photos), by_default, strict=True):
        assert (own.severity, own.reasons) == (default.severity, default.reasons)
