from dataclasses import replace

import numpy as np
import pytest

from tests.support.synthetic import IMAGE, made_up
from thali.domain.evidence import Evidence
from thali.training.data.leakage import fields_to_leave_out
from thali.training.data.splits import by_date, by_groups

RANKS = np.arange(200) % 4


def test_duplicates_and_schools_stay_in_one_fold_and_levels_are_spread():
    examples = made_up(
        200, fields=lambda row, _: {"school_id": f"s{row // 5}"} if row < 100 else {}
    )
    for original, copy in ((100, 150), (101, 151), (102, 152)):
        text = examples[original].evidence.content.text.upper() + " "
        evidence = examples[copy].evidence
        retyped = Evidence(evidence.embeddings, replace(evidence.content, text=text))
        examples[copy] = replace(examples[copy], evidence=retyped)
    for row in range(111, 118):
        examples[row].evidence.embeddings[IMAGE] = examples[110].evidence.embeddings[IMAGE]
    folds = by_groups(examples, RANKS, seed=0).folds
    assert (folds[:100].reshape(-1, 5) == folds[:100:5, None]).all()
    assert (folds[100:103] == folds[150:153]).all()
    assert len(set(folds[110:118])) == 1
    assert all(np.bincount(RANKS[folds == fold]).min() >= 8 for fold in range(5))


def test_one_schools_complaints_can_still_be_split_and_the_report_says_how():
    split = by_groups(made_up(200, fields=lambda *_: {"school_id": "1"}), RANKS, seed=0)
    assert split.method == "5 folds, keeping duplicates together"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("levels", "schools", "folds"),
    [((0, 1, 2, 3), 10, 5), ((0,) * 9 + (3,), 10, 5), ((2,), 10, 5), ((0, 1), 2, 2)],
)
def test_few_or_lopsided_labels_are_split_without_a_warning(levels, schools, folds):
    examples = made_up(10, levels=levels, fields=lambda row, _: {"school_id": f"s{row % schools}"})
    split = by_groups(examples, np.array([example.label.rank for example in examples]), seed=0)
    assert split.method == f"{folds} folds, keeping duplicates and schools together"


def test_by_date_each_fold_is_a_stretch_of_time():
    days = made_up(50, fields=lambda row, _: {"day": f"{2026 - row}-01-01"})
    assert by_date(days, None).folds.tolist() == np.repeat([4, 3, 2, 1, 0], 10).tolist()


@pytest.mark.parametrize(
    ("name", "value", "why"),
    [
        ("action", lambda row, rank: "ABCD"[rank], "gives the label away"),
        ("action", lambda row, rank: "ABCD"[rank if row % 29 else 0], "gives the label away"),
        ("fine", lambda row, rank: 1000 * rank + row + 0.5, "gives the label away"),
        ("police_case", lambda row, rank: "filed" if rank == 3 else None, "gives 'critical' away"),
        ("token", lambda row, rank: f"x{row * 7919}", "identifier"),
        ("sr", lambda row, rank: 5000 + row, "identifier"),
        ("caller", lambda row, rank: 9_800_000_000 + row**3, "identifier"),
        ("menu", lambda row, rank: "abc"[row % 3], None),
        ("kind", lambda row, rank: rank if row % 3 else row % 7, None),
        ("budget", lambda row, rank: row * 7919 % 100_003, None),
        ("meal_date", lambda row, rank: f"{1800 + row * 37 % 211}-01-01", None),
        ("children_ill", lambda row, rank: 5 * (rank == 3), None),
    ],
)
def test_a_field_is_left_out_only_if_it_leaks_the_label_or_names_the_complaint(name, value, why):
    values = (value(row, int(rank)) for row, rank in enumerate(RANKS))
    rows = [{} if given is None else {name: given} for given in values]
    found = fields_to_leave_out(rows, RANKS)
    assert why in found[name] if why else not found
    assert not fields_to_leave_out(rows, RANKS, keep=[name])
    assert name in fields_to_leave_out(rows, RANKS, ignore=[name.upper()])
