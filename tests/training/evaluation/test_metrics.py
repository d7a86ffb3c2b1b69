import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from thali.training.evaluation.metrics import NO_LEVEL, Predictions, measure
from thali_schema.words import LEVELS


def calibrated(count):
    chance = np.random.default_rng(0)
    probabilities = chance.dirichlet([0.5] * 4, count)
    truth = chance.multinomial(1, probabilities).argmax(1)
    rounded = probabilities.round(2).astype(np.float32)  # makes ties
    return Predictions(truth, rounded.argmax(1), rounded, np.zeros(count, bool))


def test_the_figures_equal_scikit_learns_and_scipys():
    given = calibrated(300)
    quality = measure(given)
    f1 = reference.f1_score(given.truth, given.ranks, average="macro")
    assert quality.macro_f1.value == pytest.approx(f1)
    assert quality.macro_f1.interval[0] < f1 < quality.macro_f1.interval[1]
    wilson = binomtest(int((given.truth == given.ranks).sum()), 300).proportion_ci(method="wilson")
    assert quality.accuracy.interval == pytest.approx(tuple(wilson), abs=1e-4)
    for level in LEVELS:
        labelled, own = given.truth == level.rank, quality.levels[level]
        assert own.recall.value == pytest.approx(
            reference.recall_score(labelled, given.ranks == level.rank)
        )
        assert own.average_precision.value == pytest.approx(
            reference.average_precision_score(labelled, given.probabilities[:, level.rank])
        )


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    honest = calibrated(2000)
    certain = np.eye(4, dtype=np.float32)[honest.ranks]
    boastful = measure(Predictions(honest.truth, honest.ranks, certain, honest.review))
    assert measure(honest).calibration_error.value < 0.04
    assert boastful.calibration_error.value == pytest.approx(1 - boastful.accuracy.value)


def test_no_level_is_a_miss_and_only_an_unreviewed_miss_is_buried():
    probabilities = np.float32([[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    ranks, review = np.array([NO_LEVEL, 0, 3]), np.array([True, False, False])
    quality = measure(Predictions(np.array([3, 3, 3]), ranks, probabilities, review))
    assert quality.levels["critical"].recall.value == pytest.approx(1 / 3)
    assert (quality.without_level, quality.buried_critical) == (1, 1)
    assert quality.confusion["critical"]["none"] == 1
    assert quality.levels["high"].recall is None
