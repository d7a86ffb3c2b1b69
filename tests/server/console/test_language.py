import ast
import re
import tomllib
from pathlib import Path

import pytest

import thali
from thali.domain import errors, sound
from thali.domain.modalities import KINDS
from thali.domain.photos import check_photo
from thali.domain.reasons import CodedReason, Reason, sentence
from thali.server.console import alert_rules, names, refusals
from thali.server.console.language import Language
from thali.store.results import StoredResult
from thali_schema import limits
from thali_schema.results import Result
from thali_schema.words import LEVELS

PACKAGE = Path(thali.__file__).parent
hindi = Language("hi")


def test_every_wording_of_the_pages_has_its_hindi_with_the_same_slots():
    templates = "".join(f.read_text() for f in (PACKAGE / "server/console/templates").iterdir())
    wordings = set(re.findall(r"\bt\('([^']+)'", templates))
    for one, many in re.findall(r"t\.count\([^']*'([^']+)', '([^']+)'", templates):
        assert not re.search("[a-z]", hindi.count(2, one, many, kitchen=1, school=1))
    assert len(wordings) > 100
    for english in wordings:
        assert hindi(english) != english
        assert set(re.findall(r"{\w+}", hindi(english))) == set(re.findall(r"{\w+}", english))


def shown(language, *codes, stored=None):
    reasons = stored or [sentence(code) for code in codes]
    return language.reasons(StoredResult.model_construct(reasons=reasons, reason_codes=codes))


def test_every_reason_has_its_hindi_with_the_same_slots():
    for english in (reason.value for reason in Reason):
        assert hindi(english) != english
        assert set(re.findall(r"{\w+}", hindi(english))) == set(re.findall(r"{\w+}", english))


def test_every_word_that_a_reason_can_hold_has_its_hindi():
    nouns = [word for k in KINDS.values() for word in (k.modality, k.noun, k.plural)]
    assert [word for word in (*LEVELS, *nouns) if hindi(word) == word] == []


def test_every_sight_that_the_default_model_can_name_has_its_hindi():
    concepts = tomllib.loads((PACKAGE / "training/default_model/concepts.toml").read_text())
    for looks in (concept["looks"] for concept in concepts["concept"]):
        both = Reason.OR_POSSIBLY(sight=looks, graver=looks)
        assert not re.search("[a-z]", shown(hindi, Reason.PHOTO_LOOKS_LIKE(sight=both))[0]), looks


def test_every_refusal_and_name_of_a_field_has_its_hindi_with_the_same_slots():
    files = [*(PACKAGE / "server/console").glob("*.py"), PACKAGE / "server/service.py"]
    files += [PACKAGE / "triage/workflow.py", PACKAGE / "triage/reports/monthly.py"]
    source = "".join(file.read_text() for file in files)
    raised = re.findall(r'(?:raise \w+|return Conflict|\bt)\(\s*"([^"]+)"', source)
    assert len(raised) > 5
    listed = [*refusals.LABELS.values(), *refusals.BY_CODE.values(), *refusals.BY_STATUS.values()]
    for english in (*raised, *listed, refusals.UNUSABLE, *names.NAMES.values()):
        assert hindi(english) != english
        assert set(re.findall(r"{\w+}", hindi(english))) == set(re.findall(r"{\w+}", english))


def _sentences_in(file):
    """What it translates, refuses or warns with, unless a value is written into it."""
    tree = ast.parse(file.read_text())
    constants = {ast.unparse(n.targets[0]): n.value for n in tree.body if isinstance(n, ast.Assign)}
    for call in (n for n in ast.walk(tree) if isinstance(n, ast.Call) and n.args):
        name, said = ast.unparse(call.func), call.args[0]
        said = constants.get(said.id) if isinstance(said, ast.Name) else said
        is_shown = name in ("t", "warnings.append", "NotDelivered") or hasattr(errors, name)
        if is_shown and isinstance(said, ast.Constant):
            yield said.value


def test_every_wording_of_alerts_and_their_rules_has_its_hindi_with_the_same_slots():
    files = [*(PACKAGE / "server/alerts").glob("*.py"), PACKAGE / "store/alert_rules.py"]
    wordings = {english for file in files for english in _sentences_in(file)}
    assert len(wordings) > 20
    for english in (*wordings, *alert_rules.FAULTS_WITH_A_SLOT):
        assert hindi(english) != english
        assert set(re.findall(r"{\w+}", hindi(english))) == set(re.findall(r"{\w+}", english))


def test_every_fault_of_a_photo_has_its_hindi():
    vast = b"GIF89a\xff\xff\xff\xff\0\0\0,\0\0\0\0\xff\xff\xff\xff\0\x08"
    files = (b"", b"not a photo", bytes(limits.PHOTO_BYTES + 1), vast)
    causes = {hindi.cause(check_photo(file)) for file in files}
    assert len(causes) == len(files) and not re.search("[a-z]", "".join(causes))


def test_every_fault_of_a_voice_note_has_its_hindi():
    causes = [sound.check_sound(file) for file in (b"", b"no", bytes(limits.SOUND_BYTES + 1))]
    causes += [sound.NO_SOUND, sound.DAMAGED, sound.TOO_SLOW, sound.TOO_MUCH_MEMORY]
    assert [cause for cause in causes if hindi(cause) == cause] == []


def test_the_refusal_of_too_large_a_form_states_the_real_limit():
    assert f" {limits.REQUEST_BYTES // 2**20} MB" in refusals.BY_STATUS[413]


@pytest.mark.parametrize(
    ("reason", "english", "translated"),
    [
        (
            Reason.TEXT_SAYS(quote="low {n}"),
            "The text says: “low {n}”",
            "संदेश में लिखा है: “low {n}”",
        ),
        (Reason.TEXT_SAYS(quote="low"), "The text says: “low”", "संदेश में लिखा है: “low”"),
        (
            Reason.METADATA_REPORTS(
                facts=Reason.AND(
                    first=Reason.CHILDREN_ILL(n=Reason.ABOUT(n="250")),
                    second=Reason.DAYS_WITHOUT_MEAL(n="2"),
                )
            ),
            "The details report about 250 children ill and 2 days without a meal",
            "विवरण के अनुसार: लगभग 250 बच्चे बीमार और 2 दिन भोजन नहीं मिला",
        ),
        (
            Reason.PART_PENDING(part="a photo"),
            "A photo is not scored yet",
            "एक फ़ोटो का आकलन अभी बाकी है",
        ),
    ],
)
def test_reasons_are_translated_but_not_quotations(reason, english, translated):
    stored = CodedReason.model_validate_json(reason.model_dump_json())
    assert shown(Language("en"), stored) == [english]
    assert shown(hindi, stored) == [translated]


def test_a_reason_without_a_known_code_is_shown_as_it_was_stored():
    assert shown(hindi, stored=["the text says: “{x}”"]) == ["The text says: “{x}”"]
    assert shown(hindi, CodedReason(code="later"), stored=["something new"]) == ["Something new"]


def test_a_count_takes_its_plural():
    counts = [Language("en").count(n, "{n} complaint", "{n} complaints") for n in (0, 1, 1200)]
    assert counts == ["0 complaints", "1 complaint", "1,200 complaints"]
    assert not re.search("[a-z]", hindi.count(2, "{n} complaint", "{n} complaints"))


def test_the_page_translates_a_stored_reason_and_the_api_gives_only_sentences(rig, visitor):
    tricky = 'Worms in the rice ","reason_codes":[]}'
    rig.send("a", text=tricky, metadata={"children_ill": 12})
    rig.work()
    officer = visitor()
    key = {"Authorization": f"Bearer {officer.key}"}
    labelled = officer.put("/v1/complaints/a/label", json={"severity": "high"}, headers=key).json()
    assert "विवरण के अनुसार: 12 बच्चे बीमार" in officer.get("/language/hi?to=/complaints/a").text

    assert labelled.keys() == Result.model_fields.keys() - {"moved"}
    assert "the metadata reports 12 children ill" in labelled["reasons"]
    assert f"the text says: “{tricky}”" in labelled["reasons"]
    lookup = officer.post("/v1/results/lookup", json={"ids": ["a"]}, headers=key)
    assert lookup.json()["results"] == [labelled]
    assert officer.get("/v1/complaints/a", headers=key).json()["result"] == labelled
    for path in ("/v1/results", "/v1/complaints/a/results"):
        assert officer.get(path, headers=key).json()["results"][-1] == labelled
