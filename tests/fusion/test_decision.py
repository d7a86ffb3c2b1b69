import numpy as np
import pytest

from tests.support.rig import sentences
from thali.domain.reasons import Reason
from thali.fusion.decision import DecisionRule, Opinion, gravest, noisy_or
from thali.fusion.default.scorer import fuse_opinions
from thali_schema.words import Modality

RULE = DecisionRule()
CLEAN = [0.97, 0.02, 0.01, 0.0]
SPOILED = [0.02, 0.03, 0.95, 0.0]


def says(name):
    return Reason.TEXT_SAYS(quote=name)


def fuse(**said):
    opinions = {
        Modality(name): Opinion(None if chances is None else np.float32(chances), says(name))
        for name, chances in said.items()
    }
    return fuse_opinions([opinions], RULE)[0]


def test_no_second_opinion_lowers_the_level():
    pairs = np.random.default_rng(0).dirichlet([0.4] * 4, (2000, 2)).astype(np.float32)
    fused = np.stack([noisy_or(pair) for pair in pairs])
    np.testing.assert_allclose(fused.sum(1), 1, atol=1e-5)
    assert (RULE.rank(fused) >= RULE.rank(pairs).max(1)).all()


def test_many_harmless_sentences_add_no_alarm():
    np.testing.assert_allclose(gravest(np.float32([CLEAN] * 200), [0])[0], CLEAN, atol=1e-6)


def test_a_modest_chance_of_critical_outweighs_a_likelier_mild_level():
    verdict = fuse(text=[0.65, 0.0, 0.0, 0.35])
    assert (verdict.severity, verdict.doubtful) == ("critical", True)


def test_a_smaller_chance_of_critical_still_asks_for_review():
    verdict = fuse(text=[0.87, 0.0, 0.0, 0.13])
    assert (verdict.severity, verdict.doubtful) == ("low", True)


def test_modalities_that_disagree_ask_for_review_and_the_graver_one_leads():
    verdict = fuse(text=CLEAN, image=SPOILED)
    assert (verdict.severity, verdict.doubtful) == ("high", True)
    assert verdict.reasons[:2] == [says("image"), says("text")]
    assert sentences(verdict)[2:] == ["the image points to high, the text to low"]
    assert verdict.influence[Modality.IMAGE] > 0.95


def test_modalities_that_agree_share_the_influence():
    verdict = fuse(text=SPOILED, image=SPOILED)
    assert not verdict.doubtful
    assert list(verdict.influence.values()) == pytest.approx([0.5, 0.5])


def test_a_photo_of_nothing_relevant_changes_nothing():
    assert fuse(text=SPOILED, image=None).probabilities == fuse(text=SPOILED).probabilities
    alone = fuse(image=None)
    assert (alone.severity, alone.probabilities, alone.doubtful) == (None, None, True)
