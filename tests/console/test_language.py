import re
import tomllib
from pathlib import Path

import pytest

import thali
from thali.server.console.language import Language

PACKAGE = Path(thali.__file__).parent
hindi = Language("hi")


def test_every_wording_of_the_pages_has_its_hindi_with_the_same_slots():
    templates = "".join(f.read_text() for f in (PACKAGE / "server/console/templates").iterdir())
    wordings = set(re.findall(r"\bt\('([^']+)'", templates))
    assert len(wordings) > 100
    for english in wordings:
        assert hindi(english) != english
        assert set(re.findall(r"{\w+}", hindi(english))) == set(re.findall(r"{\w+}", english))


def test_every_sight_that_the_default_model_can_name_has_its_hindi():
    concepts = tomllib.loads((PACKAGE / "training/concepts.toml").read_text())["concept"]
    for looks in (concept["looks"] for concept in concepts):
        reason = hindi.reason(f"the photo looks like {looks}, or possibly {looks}")
        assert not re.search("[a-z]", reason), looks


@pytest.mark.parametrize(
    ("english", "translated"),
    [
        ("the text says: “low {n}”", "संदेश में लिखा है: “low {n}”"),
        (
            "the metadata reports about 250 children ill and 2 days without a meal",
            "विवरण के अनुसार: लगभग 250 बच्चे बीमार और 2 दिन भोजन नहीं मिला",
        ),
        ("a photo is not scored yet", "एक फ़ोटो का आकलन अभी बाकी है"),
        ("something new", "Something new"),
    ],
)
def test_reasons_are_translated_but_not_quotations(english, translated):
    assert hindi.reason(english) == translated
