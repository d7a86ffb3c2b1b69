"""Garbled texts and checklists, through the default model."""

import pytest

from tests.support.rig import sentences

PRAISE = "The lunch was very tasty"


def named(verdict):
    found = (each for each in verdict.violations if each.modality == "metadata")
    return [(each.category, each.quote, each.days) for each in found]


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("आठ बच्चे बीमार हैं".encode().decode("latin-1"), "open it as UTF-8"),
        ("?? ????? ????? ???", "CSV UTF-8"),
        ("vkB cPps chekj gSa", "convert it to Unicode"),
        ("Today's report is given below. nky esa fNidyh feyh", "convert it to Unicode"),
        (f"{PRAISE} ?? ????? ????? ???", "CSV UTF-8"),
    ],
)
def test_a_garbled_text_gets_no_level_but_review_and_the_cure(judge, text, cure):
    verdict = judge(text)
    assert (verdict.severity, verdict.doubtful, list(verdict.violations)) == (None, True, [])
    assert cure in sentences(verdict)[0]


def test_what_is_left_of_a_garbled_text_keeps_its_grave_level(judge):
    verdict = judge("20 children in hospital ???? ????")
    assert (verdict.severity, verdict.doubtful) == ("critical", True)
    assert "20 children in hospital" in sentences(verdict)[0]
    assert "part of the text cannot be read" in sentences(verdict)[0]


def test_a_garbled_text_sends_a_mild_fact_to_review(judge):
    assert not judge(days_without_meal=1).doubtful
    verdict = judge("?? ????? ????? ???", days_without_meal=1)
    assert (verdict.severity, verdict.doubtful) == ("medium", True)


def test_a_checklist_outweighs_praise_and_names_each_violation_once(judge):
    verdict = judge(PRAISE, lizard_found=True, kitchen_clean="no", plates_dirty=1, rats_seen="no")
    assert verdict.severity == "critical"
    assert named(verdict) == [
        ("poison_or_animal", "lizard_found: true", None),
        ("hygiene", "kitchen_clean: no", None),
    ]
    assert "“lizard_found: true”" in sentences(verdict)[0]


@pytest.mark.parametrize(
    ("metadata", "violation"),
    [
        ({"children_ill": "about 12"}, ("illness", "children_ill: about 12", None)),
        ({"days_without_meal": 4}, ("no_meals", "days_without_meal: 4", 4)),
        ({"days_without_meal": "2 weeks"}, ("no_meals", "days_without_meal: 2 weeks", 12)),
        (
            {"days_without_meal": "5 in class 3"},
            ("no_meals", "days_without_meal: 5 in class 3", None),
        ),
        ({"days_without_meal": 1}, ("quantity_or_menu", "days_without_meal: 1", None)),
    ],
)
def test_the_counts_give_violations(judge, metadata, violation):
    assert named(judge(**metadata)) == [violation]


def test_an_unclear_field_asks_for_review_and_sets_no_level(judge):
    verdict = judge(PRAISE, ambulance_called="yes")
    assert (verdict.severity, verdict.doubtful) == ("low", True)
    assert "“ambulance_called: yes”" in sentences(verdict)[-1]


def test_the_consoles_form_and_a_clean_checklist_change_nothing(judge):
    form = {"school_id": "10170100101", "kitchen_id": "K-12", "state": "Bihar", "district": "Saran"}
    form |= {"children_ill": 0, "days_without_meal": 0, "meal_date": "2027-01-04"}
    assert judge(PRAISE, **form, lizard_found="no", kitchen_clean="yes") == judge(PRAISE)


def test_one_lost_word_asks_for_review_and_leaves_the_level(judge):
    verdict = judge("There were worms in the rice ???? please act")
    assert (verdict.severity, verdict.doubtful) == ("high", True)
