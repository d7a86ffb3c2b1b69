from dataclasses import replace
from itertools import combinations

import pytest
import torch

from tests.support.synthetic import IMAGE, METADATA, TEXT
from thali.fusion.strategies import STRATEGIES
from thali.fusion.strategies.base import strategy_class
from thali.fusion.strategies.combinations import Combination
from thali.fusion.trained.inputs import Inputs, ModalityInputs
from thali.training.fusion.fitting import drop_modalities, fit_strategy

WIDTHS = {IMAGE: 6, TEXT: 5, METADATA: 4}
SUBSETS = [set(subset) for size in (1, 2, 3) for subset in combinations(WIDTHS, size)]
COMBINATIONS = [name for name in STRATEGIES if issubclass(strategy_class(name), Combination)]
FEATURE_FUSING = [
    name
    for name in STRATEGIES
    if strategy_class(name).fuses_features and name not in (*COMBINATIONS, "corrections")
]


def random_inputs(count, seed, widths=WIDTHS):
    chance = torch.Generator().manual_seed(seed)
    opinions, priors = torch.randn(2, count, len(widths), 4, generator=chance).log_softmax(-1)
    inputs, present = Inputs(), torch.ones(count, dtype=torch.bool)
    for n, (modality, width) in enumerate(widths.items()):
        vectors = torch.randn(count, width, generator=chance)
        inputs[modality] = ModalityInputs(
            present, vectors, opinions[:, n], priors[:, n].exp(), present
        )
    return inputs


def briefly_trained(name, inputs):
    if name in COMBINATIONS:
        parts = "concat", "stacking"
        both = strategy_class(name)(dict.fromkeys(inputs, 1), *parts)
        both.parts = torch.nn.ModuleList(briefly_trained(part, inputs) for part in parts)
        return both
    return fit_strategy(name, inputs, torch.arange(len(inputs.present)) % 4, 0, most_steps=3)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_masked_modality_cannot_change_the_output(name):
    inputs, other = random_inputs(60, 0), random_inputs(60, 1)
    strategy = briefly_trained(name, inputs)
    for part in other.values():
        part.opinion[0] = part.prior[0] = torch.nan
    other[IMAGE].vectors[0] = torch.nan
    for kept in SUBSETS:
        swapped = Inputs({m: (inputs if m in kept else other)[m] for m in WIDTHS})
        assert torch.equal(strategy(swapped.only(kept)), strategy(inputs.only(kept)))
        if not kept >= {IMAGE, TEXT}:  # and the swap does show once it is let through
            assert not torch.equal(strategy(swapped)[1:], strategy(inputs)[1:])


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("widths", [{TEXT: 5}, {METADATA: 4, "voice": 3, TEXT: 5, IMAGE: 6}])
def test_a_strategy_reads_whichever_modalities_its_model_has(name, widths):
    inputs = random_inputs(60, 0, widths)
    strategy = briefly_trained(name, inputs)
    assert strategy(inputs).shape == (60, 4)
    assert strategy(inputs).isfinite().all()
    if "voice" in widths:
        assert not torch.equal(strategy(inputs), strategy(inputs.only(WIDTHS)))


def two_signs(count, seed):
    inputs = random_inputs(count, seed)
    vectors = [inputs[modality].vectors for modality in (IMAGE, TEXT)]
    signs = [own[:, 0].sign() for own in vectors]
    for own, sign in zip(vectors, signs, strict=True):
        own[:, :3] = 0.3 * own[:, :3] + sign[:, None]
    return inputs, *((sign > 0).long() for sign in signs)


@pytest.mark.parametrize("name", FEATURE_FUSING)
def test_feature_fusion_learns_a_label_that_needs_two_modalities_together(name):
    def label(first, second):
        # No linear head can learn an exclusive or. Of its label, each modality holds one half.
        return 2 * first + second if name == "concat-linear" else first ^ second

    (inputs, *signs), (unseen, *unseen_signs) = two_signs(1700, 0), two_signs(400, 1)
    strategy = fit_strategy(name, inputs, label(*signs), 0)

    def accuracy(shown):
        return (strategy(shown).argmax(1) == label(*unseen_signs)).float().mean()

    assert accuracy(unseen) > 0.9
    assert accuracy(unseen.only({IMAGE, METADATA})) < 0.62
    assert accuracy(unseen.only({TEXT, METADATA})) < 0.62


def said(*chances):
    parts = zip(random_inputs(1, 0).items(), torch.tensor(chances).log(), strict=True)
    return Inputs({m: replace(part, opinion=opinion[None]) for (m, part), opinion in parts})


def test_two_unsure_votes_beat_a_sure_one_that_wins_the_average():
    inputs = said([0.4, 0.3, 0.2, 0.1], [0.4, 0.3, 0.2, 0.1], [0.01, 0.01, 0.01, 0.97])
    assert strategy_class("vote")(WIDTHS)(inputs).argmax() == 0
    assert strategy_class("average")(WIDTHS)(inputs).argmax() == 3


def test_under_the_default_rule_calm_modalities_cannot_lower_an_alarm():
    calm = [0.97, 0.01, 0.01, 0.01]
    fused = strategy_class("noisy-or")(WIDTHS)(said(calm, calm, [0.1, 0.1, 0.1, 0.7]))
    assert fused.exp()[0, 3] >= 0.7


def test_per_level_takes_each_level_from_whichever_ranks_it_better():
    ranks = torch.arange(200) % 4
    features, decisions = torch.rand(2, 200, 4, generator=torch.Generator().manual_seed(0))
    features[:, [0, 3]] += torch.eye(4)[ranks][:, [0, 3]]
    decisions[:, [1, 2]] += torch.eye(4)[ranks][:, [1, 2]]
    pair = strategy_class("per-level")(WIDTHS, "concat", "average")
    pair.choose(features, decisions, ranks)
    assert pair.by_features.tolist() == [True, False, False, True]
    assert torch.equal(pair.join(features, decisions).argmax(1), ranks)


def test_dropping_modalities_leaves_one_and_invents_none():
    present = torch.tensor([[True, False, True]] * 500)
    torch.manual_seed(0)
    kept = drop_modalities(present, 0.5)
    assert {tuple(row) for row in kept.int().tolist()} == {(1, 0, 1), (1, 0, 0), (0, 0, 1)}
