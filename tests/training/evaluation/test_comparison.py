from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save

from tests.support.synthetic import made_up
from thali.domain.evidence import Content, Evidence
from thali.training.data.examples import Example
from thali.training.evaluation.comparison import Answers, compare
from thali.training.evaluation.held_out import _earlier_mark, pack_answers, stored_answers
from thali.training.evaluation.metrics import Predictions

EXAMPLES = made_up(120)
TRUTH = np.arange(120) % 4


def given(name, changes, count=120):
    ranks = TRUTH.copy()
    for rows, rank in changes:
        ranks[rows] = rank
    found = Predictions(TRUTH, ranks, np.eye(4)[ranks], np.zeros(120, bool))
    return Answers(name, ranks[:count], found.subset(range(count)), 0)


@pytest.mark.parametrize(
    ("old", "new", "count", "verdict", "because"),
    [
        ([([3, 7], 0)], [([3], 0)], 120, "no worse", "from 0.933 to 0.967"),
        ([(slice(0, 99, 4), 1)], [([3], 2)], 120, "worse", "worse on critical recall"),
        ([([3], 0)], [(slice(None), 3)], 120, "worse", "worse on macro-F1"),
        ([([3, 7], 0)], [], 76, "no worse", "with 19 complaints labelled critical"),
        ([], [([3], 2)], 8, "worse", "worse on critical recall"),
        ([], [], 0, "no worse", "it passes the plain cases; with 0 complaints"),
    ],
)
def test_the_comparison_passes_only_a_model_that_is_shown_no_worse(
    old, new, count, verdict, because
):
    found = compare(EXAMPLES[:count], given("old", old, count), given("new", new, count), {})
    assert found.verdict == verdict
    assert because in found.because


def test_the_comparison_is_paired_and_lists_lowered_critical_complaints_first():
    shared = (slice(0, 100, 2), 1)
    found = compare(EXAMPLES, given("old", [shared]), given("new", [shared, ([1, 119], 0)]), {})
    assert [(c.complaint_id, c.old, c.new) for c in found.changes] == [
        ("0-119", "critical", "low"),
        ("0-1", "medium", "low"),
    ]
    low, high = found.figures["accuracy"].difference.interval
    assert -0.05 < low < high <= 0  # either model's own interval is 0.17 wide


def test_failed_plain_cases_refuse_a_model_that_the_labels_favour():
    failed = {f"case {n}": None for n in range(7)}
    found = compare(EXAMPLES, given("old", [([3, 7], 0)]), given("new", []), failed)
    assert found.verdict == "worse"
    assert "'case 4' gets no level, 2 more" in found.because


def test_complaints_that_differ_only_by_photo_keep_their_own_answers():
    first, second, unseen = (replace(EXAMPLES[0], photo_digests=[each]) for each in "abc")
    file = pack_answers([first, second], np.array([0, 3]))
    assert stored_answers(file, [second, unseen, first]) == [3, None, 0]


def test_an_earlier_releases_mark_counts_only_where_no_other_photo_shares_it():
    first, second = (replace(EXAMPLES[0], photo_digests=[each]) for each in "ab")
    alone = replace(EXAMPLES[1], photo_digests=["c"])
    marks = np.array(list(map(_earlier_mark, (first, second, alone))))
    file = save({"marks": marks, "ranks": np.array([0, 3, 2], np.uint8)})
    assert stored_answers(file, [first, alone]) == [None, 2]


def written(complaint_id, text, **fields):
    return Example(complaint_id, Evidence({}, Content(text, fields)), None)


def test_a_training_complaint_is_known_though_retyped_or_exported_with_other_columns():
    file = pack_answers([written("a", "Dal was watery", language="en")], np.array([1]))
    retyped = written("b", "dal was  watery.\r\n", language="en")
    assert stored_answers(file, [retyped, written("a", "Dal was watery", status="new")]) == [1, 1]


def test_another_complaint_with_the_same_words_or_id_but_other_facts_is_new():
    file = pack_answers([written("a", "Please come")], np.array([0]))
    others = [written("b", "Please come", children_ill=9), written("a", "Worms in the rice")]
    assert stored_answers(file, others) == [None, None]


def test_complaints_that_differ_only_by_school_keep_their_own_answers():
    first, second = (written(each, "", children_ill=1, school_id=each) for each in "ab")
    third, fourth = (written(each, "Dal was watery", school_id=each) for each in "cd")
    file = pack_answers([first, second, third, fourth], np.arange(4))
    assert stored_answers(file, [first, second, third, fourth]) == [0, 1, 2, 3]
