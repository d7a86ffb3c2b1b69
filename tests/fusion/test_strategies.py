from dataclasses import replace

import pytest
import torch

from thali.fusion.strategies import STRATEGIES
from thali.fusion.strategies.base import Inputs
from thali.fusion.strategies.building import build_strategy, strategy_class
from thali.fusion.strategies.pair import Pair
from thali.fusion.trained.calibration import SETS, members
from thali.training.fusion.fitting import Schedule, drop_modalities, fit_strategy

WIDTHS = (6, 5, 4)
PAIRS = [name for name in STRATEGIES if issubclass(strategy_class(name), Pair)]
FEATURE_FUSING = [
    name
    for name in STRATEGIES
    if strategy_class(name).fuses_features and name not in (*PAIRS, "corrections")
]


def random_inputs(count, seed):
    chance = torch.Generator().manual_seed(seed)
    opinions, priors = torch.randn(2, count, 3, 4, generator=chance).log_softmax(-1)
    vectors = [torch.randn(count, width, generator=chance) for width in WIDTHS]
    return Inputs(vectors, opinions, torch.ones(count, 3, dtype=torch.bool), priors.exp())


def briefly_trained(name, inputs):
    if name in PAIRS:
        pair = build_strategy(name, WIDTHS, ["concat", "stacking"])
        pair.parts = torch.nn.ModuleList(briefly_trained(n, inputs) for n in ("concat", "stacking"))
        return pair
    return fit_strategy(name, inputs, torch.arange(len(inputs)) % 4, 0, Schedule(most_steps=3))


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_masked_modality_cannot_change_the_output(name):
    inputs, other = random_inputs(60, 0), random_inputs(60, 1)
    strategy = briefly_trained(name, inputs)
    other.vectors[0][0] = other.opinions[0] = other.priors[0] = torch.nan
    for kept in map(members, range(1, SETS)):
        swapped = Inputs(
            [(inputs if kept[m] else other).vectors[m] for m in range(3)],
            inputs.opinions.where(kept[:, None], other.opinions),
            inputs.present,
            inputs.priors.where(kept[:, None], other.priors),
        )
        assert torch.equal(strategy(swapped.only(kept)), strategy(inputs.only(kept)))
        if not kept[:2].all():  # and the swap does show once it is let through
            assert not torch.equal(strategy(swapped)[1:], strategy(inputs)[1:])


def two_signs(count, seed):
    inputs = random_inputs(count, seed)
    signs = [inputs.vectors[m][:, 0].sign() for m in (0, 1)]
    for vectors, sign in zip(inputs.vectors, signs, strict=False):
        vectors[:, :3] = 0.3 * vectors[:, :3] + sign[:, None]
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
    assert accuracy(unseen.only(members(0b101))) < 0.62
    assert accuracy(unseen.only(members(0b110))) < 0.62


def said(*chances):
    return replace(random_inputs(1, 0), opinions=torch.tensor([chances]).log())


def test_two_unsure_votes_beat_a_sure_one_that_wins_the_average():
    inputs = said([0.4, 0.3, 0.2, 0.1], [0.4, 0.3, 0.2, 0.1], [0.01, 0.01, 0.01, 0.97])
    assert build_strategy("vote", WIDTHS)(inputs).argmax() == 0
    assert build_strategy("average", WIDTHS)(inputs).argmax() == 3


def test_under_the_default_rule_calm_modalities_cannot_lower_an_alarm():
    calm = [0.97, 0.01, 0.01, 0.01]
    fused = build_strategy("noisy-or", WIDTHS)(said(calm, calm, [0.1, 0.1, 0.1, 0.7]))
    assert fused.exp()[0, 3] >= 0.7


def test_per_level_takes_each_level_from_whichever_ranks_it_better():
    ranks = torch.arange(200) % 4
    features, decisions = torch.rand(2, 200, 4, generator=torch.Generator().manual_seed(0))
    features[:, [0, 3]] += torch.eye(4)[ranks][:, [0, 3]]
    decisions[:, [1, 2]] += torch.eye(4)[ranks][:, [1, 2]]
    pair = build_strategy("per-level", WIDTHS, ["concat", "average"])
    pair.choose(features, decisions, ranks)
    assert pair.by_features.tolist() == [True, False, False, True]
    assert torch.equal(pair.join(features, decisions).argmax(1), ranks)


def test_dropping_modalities_leaves_one_and_invents_none():
    present = torch.tensor([[True, False, True]] * 500)
    torch.manual_seed(0)
    kept = drop_modalities(present, 0.5)
    assert {tuple(row) for row in kept.int().tolist()} == {(1, 0, 1), (1, 0, 0), (0, 0, 1)}
