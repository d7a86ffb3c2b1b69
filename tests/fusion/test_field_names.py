"""Fields count the same under any of their names, in the default model and in trained ones."""

import pytest

from tests.support.synthetic import METADATA, made_up, trained
from thali.domain.evidence import Content, Embedding, Evidence
from thali.fusion.loading import load_scorer
from thali.fusion.trained.fields import as_learnt, field_encoder
from thali.training.fusion.metadata_fields import under_own_names

PRAISE = "The lunch was very tasty"


@pytest.mark.parametrize(
    "sent",
    [
        {"meal/children_ill": 7},
        {"Children ill": "7", "children_ill": 0},
        {"form.group.children_ill": "७", "form.days_without_meal": "---"},
        {"Children Ill (Value) - Line": 7, "Children Ill (Category) - Line": "Numeric"},
    ],
)
def test_a_count_scores_the_same_under_any_name(judge, sent):
    assert judge(PRAISE, **sent) == judge(PRAISE, children_ill=7)


def test_an_unclear_count_asks_for_review_beside_a_plain_one(judge):
    assert judge(**{"days_without_meal": 1, "Days without food": "a week"}).doubtful


@pytest.mark.parametrize("text", [None, PRAISE])
@pytest.mark.parametrize(
    ("name", "words", "level"),
    [
        ("Description", "After lunch twenty children vomited and went to hospital", "critical"),
        ("Detail", "खाना खाने के बाद बच्चों को उल्टी होने लगी", "critical"),
        ("form.subject", "chawal me keede the aaj", "high"),
    ],
)
def test_a_complaints_words_in_a_field_raise_the_level(judge, text, name, words, level):
    verdict = judge(text, **{name: words})
    assert (verdict.severity, verdict.doubtful) == (level, True)


def test_words_in_a_field_never_vouch_that_all_is_well(judge):
    assert judge(Description=PRAISE).severity is None
    assert judge(PRAISE, Description="Three of them are still not themselves").doubtful
    assert not judge(PRAISE, Description=PRAISE, Subject="Lunch").doubtful


def test_an_officials_reply_is_not_scored_as_the_complaint(judge):
    reply = {"resolution/description": "The cook was told that children may vomit if it recurs"}
    assert judge(PRAISE, **reply).severity == "low"


def test_a_trained_model_meets_each_field_under_the_name_that_it_learnt():
    sent = {"Children ill": 7, "Date of meal": "14/12/2026", "menu": "dal"}
    assert as_learnt(sent) == {"children_ill": 7, "meal_date": "2026-12-14", "menu": "dal"}
    assert as_learnt(sent, learnt=list(sent)) == sent
    assert as_learnt({"meal_date": "2026-12-14"}, learnt=["Date"]) == {"Date": "2026-12-14"}


def scored(model, **fields):
    vector = field_encoder(model.spec.encoders[METADATA]).vector(fields)
    evidence = Evidence({METADATA: Embedding(vector[None])}, Content(metadata=fields))
    return load_scorer(model.spec, model.files).score([evidence])[0]


@pytest.mark.model
def test_a_trained_model_scores_a_count_the_same_under_any_name():
    def fields(row, rank):
        return {("children_ill", "Children ill")[row // 4 % 2]: 7 * (rank == 3)}

    examples = list(map(under_own_names, made_up(60, fields=fields)))
    model = trained(examples, strategy="stacking")
    assert model.spec.options["fields"] == ["children_ill"]
    verdict = scored(model, **{"meal/children_ill": 7})
    assert verdict == scored(model, children_ill=7)
    assert verdict.severity == "critical"
