from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.support.rig import sentences
from tests.support.synthetic import ENCODERS, IMAGE, METADATA, TEXT, made_up, trained
from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence
from thali.fusion.loading import load_scorer
from thali.fusion.strategies import STRATEGIES
from thali.fusion.trained.fields import field_encoder
from thali.fusion.trained.rule import TrainedRule
from thali.training.evaluation.comparison import answers, compare
from thali.training.fusion.calibrating import FROM_SCRATCH, fit_calibration, fit_rule
from thali.training.fusion.cross_validation import Candidate, simplest_of_the_best
from thali.training.fusion.metadata_fields import with_fields
from thali.training.fusion.report import report_lines, report_page

pytestmark = pytest.mark.model

HOSTILE = "<script>alert(1)</script>"


def fields(row, rank):
    return {HOSTILE: "abc"[row % 3], "outcome": f"action {rank}", "ticket": f"T{row}"}


@pytest.fixture(scope="module")
def model():
    return trained(made_up(120, fields=fields))


def verdicts(model, examples, *only):
    encoder = field_encoder(model.spec.encoders[METADATA])
    whole = [with_fields(example, encoder).evidence for example in examples]
    cut = [Evidence({m: e.embeddings[m] for m in only or e.embeddings}, e.content) for e in whole]
    return load_scorer(model.spec, model.files).score(cut)


def fitted(probabilities):
    """A rule for labels that are drawn from the probabilities."""
    drawn = np.random.default_rng(0).random((len(probabilities), 1))
    return fit_rule(probabilities, (drawn > probabilities.cumsum(1)[:, :-1]).sum(1))


def test_auto_tries_every_strategy_and_beats_each_modality_alone(model):
    report, unseen = model.report, made_up(200, seed=1)
    assert set(report.strategies) == set(STRATEGIES) - {"corrections"}
    assert all(score.macro_f1.value < 0.7 for score in report.alone.values())
    right = [v.severity is e.label for v, e in zip(verdicts(model, unseen), unseen, strict=True)]
    assert np.mean(right) > 0.9
    assert report.quality.accuracy.value == pytest.approx(np.mean(right), abs=0.08)


def test_with_a_modality_missing_the_model_knows_that_it_knows_less(model):
    unseen = made_up(100, seed=1)
    assert np.mean([max(v.probabilities) for v in verdicts(model, unseen)]) > 0.85
    assert np.mean([max(v.probabilities) for v in verdicts(model, unseen, TEXT)]) < 0.65
    assert model.report.without[IMAGE].macro_f1.value < 0.65


def test_a_leaking_field_and_an_identifier_are_named_and_change_nothing(model):
    assert "gives the label away" in model.report.left_out["outcome"]
    assert "identifier" in model.report.left_out["ticket"]
    assert HOSTILE not in model.report.left_out
    honest, lying = (made_up(8, 1, fields=lambda r, k, n=n: fields(r, k + n)) for n in (0, 1))
    assert verdicts(model, honest) == verdicts(model, lying)


def test_the_report_shows_a_model_that_leans_on_metadata(model):
    leaning = trained(made_up(80, fields=fields, noise=5), strategy="average", keep=["outcome"])
    found = leaning.report
    assert found.quality.macro_f1.value > 0.9
    assert found.metadata_shuffled.macro_f1.value < 0.5
    assert found.without[METADATA].macro_f1.value < 0.6
    assert next(iter(found.field_effects)) == "outcome"
    assert found.influence[METADATA] > 0.5 > model.report.influence[METADATA]
    assert model.report.metadata_shuffled.macro_f1.value > 0.85


def test_a_verdict_has_reasons_and_influence_whatever_else_is_in_the_batch(model):
    examples = made_up(9, seed=1, fields=fields)
    [alone], among = verdicts(model, examples[3:4]), verdicts(model, examples)[3]
    assert alone.probabilities == pytest.approx(among.probabilities, abs=1e-5)
    assert sum(alone.influence.values()) == pytest.approx(1)
    assert len(sentences(alone)) == 3
    assert any(examples[3].evidence.content.text in reason for reason in sentences(alone))


def test_no_evidence_gives_no_level(model):
    [nothing] = load_scorer(model.spec, model.files).score([Evidence({}, Content())])
    assert (nothing.severity, nothing.probabilities, nothing.doubtful) == (None, None, True)


def test_reported_illness_is_critical_though_no_label_taught_it(model):
    [verdict] = verdicts(model, made_up(1, 1, fields=lambda *_: {"children_ill": 12}))
    assert verdict.severity == "critical"
    assert "the metadata reports 12 children ill" in sentences(verdict)


def test_a_modality_that_training_never_saw_goes_to_review():
    texts = [
        replace(e, evidence=Evidence({TEXT: e.evidence.embeddings[TEXT]}, e.evidence.content))
        for e in made_up(40, levels=(0, 1))
    ]
    model = trained(texts, strategy="average")
    [verdict] = verdicts(model, made_up(1, seed=1, levels=(0,)))
    assert verdict.doubtful
    assert "the model was not taught to read photos" in sentences(verdict)
    assert verdicts(model, made_up(1), IMAGE)[0].severity is None


def test_a_level_with_no_examples_is_named_and_a_rare_one_is_learnt():
    model = trained(made_up(120, levels=(0,) * 6 + (1,) * 5 + (3,), noise=0.4), strategy="concat")
    assert any("No label is 'high'" in note for note in model.report.notes)
    found = verdicts(model, made_up(20, seed=1, levels=(3,), noise=0.4))
    assert np.mean([verdict.severity == "critical" for verdict in found]) > 0.8
    assert max(verdict.probabilities[2] for verdict in found) < 0.2


def test_a_seeded_run_repeats_to_the_byte():
    first, again, other = (trained(made_up(24), strategy="concat", seed=s) for s in (1, 1, 2))
    assert first.spec == again.spec
    assert first.spec.files["fusion.safetensors"] != other.spec.files["fusion.safetensors"]


@pytest.mark.parametrize(
    ("examples", "config", "cause"),
    [
        (made_up(9), {}, "needs 10 labelled complaints"),
        (made_up(20, levels=(2,)), {}, "every label is the same"),
        (made_up(20), {"strategy": "corrections"}, "needs the default model"),
        (made_up(20), {"ignore": ["distrct"]}, "no labelled complaint has a field 'distrct'"),
        (made_up(20, fields=lambda *_: {"block": "A"}), {"keep": ["block"]}, "cannot be kept"),
        (made_up(20), {"by_date": True}, "needs a date"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_its_cause(examples, config, cause):
    with pytest.raises(BadInput, match=cause):
        trained(examples, **config)


def test_the_page_escapes_users_text_and_loads_nothing(model):
    page = report_page(model.report)
    assert "&lt;script&gt;" in page
    assert not any(mark in page for mark in ("<script", "src=", "href=", "url("))
    assert page.count("<svg") == 5


def test_on_its_own_training_data_a_model_is_not_credited_with_memory():
    noise = made_up(80, noise=1.5)
    model = trained(noise, strategy="average")
    encoder = field_encoder(ENCODERS[METADATA])
    found = answers(model.spec, model.files, [with_fields(e, encoder) for e in noise])
    assert found.learnt_from == 80
    accuracy = compare(noise, found, found, {}).figures["accuracy"].new
    assert 0 < accuracy <= model.report.quality.accuracy.value
    assert accuracy < np.mean(found.served == found.predictions.truth)


def test_a_complaint_that_is_served_no_level_is_not_credited_with_its_out_of_fold_one(model):
    learnt = made_up(120, fields=fields)
    emptied = [replace(e, evidence=replace(e.evidence, embeddings={})) for e in learnt]
    found = answers(model.spec, model.files, emptied)
    assert found.learnt_from == 120
    assert compare(emptied, found, found, {}).figures["critical recall"].new == 0


def test_the_report_opens_by_saying_whether_the_labels_taught_anything(model):
    assert report_lines(model.report)[0].startswith("The new model is better than always giving")
    assert model.report.verdict in report_page(model.report)
    noise = trained(made_up(60, levels=(0, 0, 0, 0, 0, 3), noise=50), strategy="average")
    assert "is not clearly better than" in noise.report.verdict
    guessing = trained(made_up(60, noise=50), strategy="average")
    assert "wrong more often than right" in guessing.report.verdict


def test_fields_are_evidence_by_themselves_only_if_the_labels_followed_them(model):
    def fridge(row, rank):
        return {"fridge": "broken" if rank >= 2 else "works"}

    taught = trained(made_up(80, fields=fridge), strategy="average")
    works, _, broken = verdicts(taught, made_up(3, fields=fridge), METADATA)
    assert works.severity.rank < 2 <= broken.severity.rank
    assert works.doubtful
    unknown = made_up(1, fields=lambda *_: {"cooks": 2})
    assert verdicts(taught, unknown, METADATA)[0].severity is None
    assert verdicts(model, made_up(1, fields=fields), METADATA)[0].severity is None


def test_modalities_that_no_label_had_together_give_the_graver_of_their_levels():
    def cut(examples, modality):
        parts = ({modality: e.evidence.embeddings[modality]} for e in examples)
        pairs = zip(examples, parts, strict=True)
        return [replace(e, evidence=replace(e.evidence, embeddings=own)) for e, own in pairs]

    labels = cut(made_up(60, levels=(0, 3)), TEXT) + cut(made_up(60, 1, levels=(0, 3)), IMAGE)
    apart = trained(labels, strategy="concat")
    # In each of the middle two, one part looks critical and the other low.
    found = verdicts(apart, made_up(4, seed=2, noise=0.1))
    assert [verdict.severity for verdict in found] == ["low", *["critical"] * 3]
    assert min(verdict.probabilities[3] for verdict in found[1:]) > 0.8


def test_without_a_default_model_a_script_that_no_label_had_goes_to_review(model):
    [example] = made_up(1, seed=1, noise=0.1)
    thai = replace(example.evidence, content=Content("เด็กอาเจียนหลังอาหาร"))
    known, unknown = verdicts(model, [example, replace(example, evidence=thai)])
    assert (known.doubtful, unknown.doubtful) == (False, True)


def test_levels_get_weights_only_if_the_labels_are_not_steps_of_a_scale():
    chance = np.random.default_rng(0)
    near = np.exp(-((chance.normal(size=(4000, 1)) - (-1.2, -0.4, 0.4, 1.2)) ** 2) / 3)
    steps = (near / near.sum(1, keepdims=True)).astype(np.float32)
    assert fitted(steps).weights is None
    assert fitted(steps[:, [2, 0, 3, 1]]).rank(np.array([[0.45, 0.1, 0.4, 0.05]])) == [0]
    assert fitted(steps[:, [2, 0, 3, 1]]).weights


def test_whatever_the_weights_what_is_probably_critical_is_critical():
    assert TrainedRule(weights=(9, 1, 1, 1)).rank(np.array([[0.5, 0, 0, 0.5]]))[0] == 3


def test_a_tie_goes_to_the_simpler_strategy_and_a_clear_gain_does_not():
    losses, luck = torch.rand(2, 400, generator=torch.Generator().manual_seed(0))
    luck -= luck.mean()
    simple = Candidate("simple", None, None, losses)
    lucky, better = (Candidate("", None, None, losses + luck - gain) for gain in (0.005, 0.05))
    assert simplest_of_the_best([simple, lucky]) is simple
    assert simplest_of_the_best([simple, lucky, better]) is better


def test_each_set_of_modalities_has_a_calibration_of_its_own():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 4)
    ranks = torch.multinomial(logits.softmax(1), 1)[:, 0]
    present = torch.tensor([[False, True, False], [True, True, False]]).repeat(2000, 1)
    boasted = logits * torch.tensor([[4.0], [1.0]]).repeat(2000, 1)
    calibration, _ = fit_calibration(boasted, present, ranks, 0 * logits, FROM_SCRATCH)
    assert (calibration(boasted, present).exp() - logits.softmax(1)).abs().mean() < 0.02


def test_the_threshold_of_a_rare_critical_level_is_low_and_never_above_a_half():
    chance = np.random.default_rng(0)
    rare, common = (chance.dirichlet((2, 2, 2, n), 2000).astype(np.float32) for n in (0.3, 12))
    assert fitted(rare).thresholds[2] < 0.3
    assert fitted(common).thresholds[2] == 0.5
