"""What a model keeps of the default one, and what it does not keep of its complaints."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load

from tests.support.commands import ROOT
from tests.support.synthetic import made_up, trained
from thali.domain.evidence import Content
from thali.fusion.decision import Finding
from thali.fusion.default.scorer import DefaultScorer
from thali.fusion.loading import load_scorer
from thali.fusion.ngrams import ngram_matrix
from thali.fusion.trained.modality_head import NGRAM_BUCKETS
from thali.fusion.trained.network import WEIGHTS_FILE
from thali.registry import bundled
from thali.registry.plain_cases import plain_cases
from thali.training.data.examples import Example
from thali.training.default_model.corpus import read_corpus
from thali.training.fusion.trainer import TrainingConfig, train_model
from thali_schema.words import LEVELS, Category, Modality, Severity

pytestmark = pytest.mark.model

DEFAULT = bundled.default_spec()
WAYS = {
    "few labels": {},
    "a strategy of one's own": {"strategy": "concat"},
    "from scratch": {"strategy": "average", "from_scratch": True},
}
EARLIER = "stored by an earlier release"


def learn(labels, **config):
    settings = TrainingConfig(**config)
    return train_model("mine", labels, DEFAULT.encoders, bundled.default_file, settings, DEFAULT)


def examples_of(embedder, contents, levels):
    pairs = enumerate(zip(embedder.embed(contents), levels, strict=True))
    return [Example(str(n), evidence, level) for n, (evidence, level) in pairs]


@pytest.fixture(scope="module")
def labels(embedder):
    """Sixty texts, of which the grave ones all come from Saran."""
    corpus = read_corpus(ROOT / "workers" / "corpus")
    samples = random.Random(0).sample([s for s in corpus if s.language == "en"], 60)
    contents = [
        Content(
            s.text,
            {"district": "Saran" if s.rank > 1 else "Gaya", "meal_date": f"2026-0{n % 9 + 1}-04"},
        )
        for n, s in enumerate(samples)
    ]
    return examples_of(embedder, contents, [LEVELS[sample.rank] for sample in samples])


@pytest.fixture(scope="module")
def cases(embedder):
    found = plain_cases()
    embedded = embedder.embed(case.content for case in found)
    return {case.name: evidence for case, evidence in zip(found, embedded, strict=True)}


@pytest.fixture(scope="module")
def models(labels):
    return {way: learn(labels, **config) for way, config in WAYS.items()}


@pytest.fixture(scope="module", params=[*WAYS, EARLIER])
def verdicts(request, models, cases):
    model = models.get(request.param, models["few labels"])
    spec = model.spec.model_copy(deep=True)
    if request.param == EARLIER:
        del spec.options["coverage"]["gaps"]
    found = load_scorer(spec, model.files).score(list(cases.values()))
    return dict(zip(cases, found, strict=True))


def test_a_place_changes_no_answer(verdicts):
    for name, placed in verdicts.items():
        bare = verdicts[name.removesuffix(" and a place")]
        assert (placed.severity, placed.doubtful) == (bare.severity, bare.doubtful), name
        assert placed.probabilities == pytest.approx(bare.probabilities, abs=0.02), name


def test_what_is_no_evidence_to_the_default_model_gets_no_level(verdicts):
    for name in "nothing and a place", "a date", "a greeting and a place", "a photographed letter":
        assert (verdicts[name].severity, verdicts[name].doubtful) == (None, True), name
        assert verdicts[name].reasons


def test_fields_do_not_speak_for_a_photo_that_no_label_had(verdicts):
    assert verdicts["a meal photo with a date"].severity is verdicts["a photo of rice"].severity


def test_an_untaught_language_goes_to_review(verdicts):
    found = verdicts["a poisoning in Thai"]
    assert found.doubtful
    assert "untaught_language" in [reason.code for reason in found.reasons]


def test_labels_can_teach_a_language_and_leave_other_scripts_in_doubt(embedder):
    words = {Severity.LOW: "อาหารอร่อยมาก", Severity.HIGH: "มีหนอนในข้าว"}
    levels = [*words] * 20
    contents = [Content(f"{words[level]} {n}") for n, level in enumerate(levels)]
    model = learn(examples_of(embedder, contents, levels), strategy="average", from_scratch=True)
    tests = [Content(f"{words[Severity.LOW]} 99"), Content("საჭმელი ძალიან გემრიელი იყო")]
    thai, georgian = load_scorer(model.spec, model.files).score(list(embedder.embed(tests)))
    assert (thai.severity, thai.doubtful) == ("low", False)
    assert "untaught_language" not in [reason.code for reason in thai.reasons]
    assert "untaught_language" in [reason.code for reason in georgian.reasons]


def test_a_level_under_the_default_models_critical_goes_to_review(labels, cases, monkeypatch):
    milder = [replace(e, label=LEVELS[e.label.rank // 2]) for e in labels]
    model = learn(milder, strategy="average", from_scratch=True)
    scorer = load_scorer(model.spec, model.files)
    poisoning, praise = scorer.score([cases["a poisoning"], cases["praise"]])
    assert poisoning.severity is not Severity.CRITICAL and poisoning.doubtful
    assert poisoning.reasons[-1].code == "default_finds_critical"
    assert not praise.doubtful

    [said] = DefaultScorer(DEFAULT, bundled.default_file).opinions([cases["praise"]])
    found = replace(said[Modality.TEXT], findings=[Finding(Category.ILLNESS, 0.9, "vomiting")])
    monkeypatch.setattr(DefaultScorer, "opinions", lambda *_: [{Modality.TEXT: found}])
    [verdict] = scorer.score([cases["praise"]])
    assert (verdict.severity, verdict.doubtful) == ("low", True)
    assert [(v.category, v.quote) for v in verdict.violations] == [("illness", "vomiting")]


@pytest.mark.parametrize("way", WAYS)
def test_no_complaints_vector_is_among_the_weights(models, way, labels):
    model = models[way]
    weights = load(model.files(model.spec.files[WEIGHTS_FILE]))
    parts = [example.evidence.embeddings[Modality.TEXT].vectors for example in labels]
    vectors = torch.from_numpy(np.concatenate([part for part in parts if len(part) == 1]))
    own = (vectors - weights["heads.1.centre"]) * weights["heads.1.scale"]
    rows = torch.cat([w for w in weights.values() if w.ndim == 2 and w.shape[1] == own.shape[1]])
    assert torch.cosine_similarity(rows[:, None], own, -1).max() < 0.95


def test_a_name_that_one_complaint_holds_has_no_weights_however_often_it_was_sent():
    examples = made_up(40)
    for example in examples[:6]:
        examples.append(
            replace(example, evidence=replace(example.evidence, content=Content("Zubin Qoxwyk")))
        )
    model = trained(examples, strategy="average")
    table = load(model.files(model.spec.files[WEIGHTS_FILE]))["heads.1.ngrams"]
    assert not table[ngram_matrix(["Qoxwyk"], NGRAM_BUCKETS).indices.astype(int)].any()
    assert table[ngram_matrix(["report"], NGRAM_BUCKETS).indices.astype(int)].any()
