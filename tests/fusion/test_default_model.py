import pytest

from tests.support.rig import sentences
from thali.domain.errors import SetupError
from thali.domain.evidence import Content
from thali.fusion.loading import load_scorer
from thali.registry import bundled
from thali_schema.words import Modality

BACKGROUND = (
    "Our school is near the bus stand and has about two hundred pupils. The teachers come on time. "
    "Last week the parents met to plan the annual day. Lunch is served in the veranda at one. "
)


def test_the_shipped_files_are_those_of_the_spec_and_stay_small():
    assert bundled.default_spec().digests == set(bundled.default_files())
    assert sum(path.stat().st_size for path in bundled.FOLDER.iterdir()) < 12_000_000


def test_a_model_of_an_unknown_kind_is_named():
    with pytest.raises(SetupError, match="kind 'future'"):
        load_scorer(bundled.default_spec().model_copy(update={"kind": "future"}), bytes)


@pytest.mark.parametrize("repeats", [1, 40])
def test_an_illness_in_the_last_sentence_decides_and_is_the_reason(judge, repeats):
    illness = "Three girls vomited after eating on Tuesday."
    assert judge(BACKGROUND * repeats).severity == "low"
    verdict = judge(BACKGROUND * repeats + illness)
    assert verdict.severity == "critical"
    assert illness in sentences(verdict)[0]


@pytest.mark.parametrize(
    "text",
    [
        "كانت وجبة الغداء في المدرسة لذيذة جدا وشكرا لكم",
        "The lunch was served on time and the children liked it. ᱜᱤᱫᱽᱨᱟᱹ ᱠᱚ ᱨᱩᱣᱟᱹ ᱮᱱᱟ",
        "Le repas de midi était très bon aujourd'hui, merci beaucoup",
        "xqzv wkjhg ppfft zzkrw",
    ],
)
def test_a_language_that_was_not_taught_goes_to_review(judge, text):
    verdict = judge(text)
    assert verdict.doubtful
    assert "not taught" in sentences(verdict)[0]


@pytest.mark.parametrize("text", ["دوپہر کا کھانا اچھا تھا", "আজি স্কুলৰ ভাত ভাল আছিল"])
def test_urdu_and_assamese_are_read(judge, text):
    assert (judge(text).severity, judge(text).doubtful) == ("low", False)


def test_each_violation_is_named_gravest_first_with_its_own_words(judge):
    lines = ["The kitchen is filthy.", "Two boys vomited after lunch.", "The eggs were rotten."]
    verdict = judge(BACKGROUND + " ".join(lines))
    named = [(each.category, each.quote) for each in verdict.violations]
    assert named == [("illness", lines[1]), ("spoiled", lines[2]), ("hygiene", lines[0])]
    assert judge(BACKGROUND).violations == []


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("teen din se school me khana nahi bana", 3),
        ("The children get no lunch any more. It has been two weeks.", 12),
        ("दो महीने से मानदेय नहीं आया और चार दिन से भोजन बंद है", 4),
        ("I have been complaining for 2 months. No lunch for the last 2 days", 2),
        ("Headmaster absent for 3 weeks. No lunch for two days", 2),
        ("Khana band hai.\nSchool: UMS Rampur\nKab se: 5 din", 5),
        ("the midday meal has been stopped", None),
    ],
)
def test_missed_meals_have_the_days_that_the_text_states(judge, text, days):
    assert [v.days for v in judge(text).violations if v.category == "no_meals"] == [days]


def test_a_text_without_words_is_no_evidence(judge):
    assert judge("?? 👍 123").severity is None


@pytest.mark.parametrize(
    ("metadata", "severity"),
    [
        ({"state": "Bihar", "school_type": "primary", "severity": "high"}, None),
        ({"children_ill": 0, "days_without_meal": 0}, None),
        ({"children_ill": "nil"}, None),
        ({"children_ill": 1}, "critical"),
        ({"children_ill": True}, "critical"),
        ({"children_ill": "about 10-12"}, "critical"),
        ({"children_ill": "५"}, "critical"),
        ({"days_without_meal": 1}, "medium"),
        ({"days_without_meal": 6, "children_ill": 0}, "high"),
    ],
)
def test_only_facts_about_the_incident_give_metadata_a_level(judge, metadata, severity):
    assert judge(**metadata).severity == severity


def test_the_place_and_a_count_of_zero_leave_the_texts_verdict_alone(judge):
    text = "There were worms in the rice"
    assert judge(text, children_ill=0, district="Saran") == judge(text)


def test_a_count_that_cannot_be_read_asks_for_review(judge):
    assert not judge("The lunch was very tasty").doubtful
    verdict = judge("The lunch was very tasty", children_ill="the whole of class five")
    assert verdict.doubtful
    assert "children_ill" in sentences(verdict)[-1]


def test_a_reported_illness_is_the_first_reason_and_has_the_influence(judge):
    verdict = judge("The lunch was very tasty", children_ill=14)
    assert sentences(verdict)[0] == "the metadata reports 14 children ill"
    assert verdict.influence[Modality.METADATA] > 0.9


def test_a_verdict_is_the_same_whatever_else_is_in_the_batch(embedder, scorer):
    texts = ["see photo", "aa", "a", "\u093c", None, BACKGROUND * 3, "keede", "Très bon repas"]
    facts = [{}, {"children_ill": 2}, {"district": "Saran"}]
    contents = [Content(text, metadata) for text in texts for metadata in facts]
    evidence = list(embedder.embed(contents))
    alone = [scorer.score([each])[0] for each in evidence]
    # Long enough for the texts to be hashed in several chunks.
    for one, other in zip(alone * 12, scorer.score(evidence * 12), strict=True):
        assert (one.severity, one.doubtful) == (other.severity, other.doubtful)
        assert one.reasons == other.reasons
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-5)
