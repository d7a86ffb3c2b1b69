import numpy as np
import pytest

from tests.support.synthetic import made_up
from thali.training.evaluation.comparison import Answers, compare
from thali.training.evaluation.metrics import Predictions

EXAMPLES = made_up(120)
TRUTH = np.arange(120) % 4


def given(name, changes, count=120):
    ranks = TRUTH.copy()
    for rows, rank in changes:
        ranks[rows] = rank
    found = Predictions(TRUTH, ranks, np.eye(4)[ranks], np.zeros(120, bool))
    return Answers(name, found.subset(range(count)), 0)


@pytest.mark.parametrize(
    ("old", "new", "count", "verdict", "because"),
    [
        ([([3, 7], 0)], [([3], 0)], 120, "no worse", "from 0.933 to 0.967"),
        ([(slice(0, 99, 4), 1)], [([3], 2)], 120, "worse", "worse on critical recall"),
        ([([3], 0)], [(slice(None), 3)], 120, "worse", "worse on macro-F1"),
        ([([3, 7], 0)], [], 76, "too few labels", "19 complaints are labelled critical"),
        ([], [], 0, "too few labels", "0 complaints are labelled critical"),
    ],
)
def test_the_comparison_passes_only_a_model_that_is_shown_no_worse(
    old, new, count, verdict, because
):
    found = compare(EXAMPLES[:count], given("old", old, count), given("new", new, count))
    assert found.verdict == verdict
    assert because in found.because


def test_the_comparison_is_paired_and_lists_lowered_critical_complaints_first():
    shared = (slice(0, 100, 2), 1)
    found = compare(EXAMPLES, given("old", [shared]), given("new", [shared, ([1, 119], 0)]))
    assert [(c.complaint_id, c.old, c.new) for c in found.changes] == [
        ("0-119", "critical", "low"),
        ("0-1", "medium", "low"),
    ]
    low, high = found.figures["accuracy"].difference.interval
    assert -0.05 < low < high <= 0  # either model's own interval is 0.17 wide
