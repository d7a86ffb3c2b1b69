"""The rules, on made-up concepts whose vectors are the axes; then the shipped ones, on photos."""

import io
import json
import tomllib
from textwrap import fill

import numpy as np
import pytest
from PIL import Image, ImageDraw
from safetensors.numpy import save

from tests.support.commands import ROOT
from tests.support.rig import sentences
from thali.domain.evidence import Content, Embedding
from thali.domain.reasons import Reason
from thali.fusion.decision import DecisionRule, Opinion
from thali.fusion.default.photo_concepts import PhotoJudge
from thali.fusion.default.scorer import fuse_opinions
from thali_schema.words import Category, Modality

CONCEPTS = [
    {"looks": "meal", "level": "low"},
    {"looks": "burnt", "level": "medium", "category": "badly_cooked"},
    {"looks": "mouldy", "level": "high", "category": "spoiled"},
    {"looks": "rotten", "level": "high", "category": "spoiled"},
    {"looks": "lizard", "level": "critical", "category": "poison_or_animal"},
    {"looks": "page", "is_writing": True},
]
AXES = np.eye(len(CONCEPTS) + 1, dtype=np.float32)  # the last is that of writing
UNREAD = "a photo holds writing, which was not read"


def photo(writing=0, **shares):
    return [*(np.log(shares.get(concept["looks"], 1e-4)) for concept in CONCEPTS), writing]


def verdict_of(*photos, like_default_1=False, text=None):
    tensors = {"vectors": AXES[:-1], "owners": np.arange(len(CONCEPTS))}
    described = {"scale": 1, "floor": -6, "handicap": {}, "concepts": CONCEPTS}
    if like_default_1:
        described["concepts"] = [{k: c[k] for k in c.keys() & {"looks", "level"}} for c in CONCEPTS]
    else:
        tensors["writing"], described["writing"] = AXES[-1], {"margin": 1}
    judge = PhotoJudge(save(tensors, {"concepts": json.dumps(described)}))
    opinions = {Modality.IMAGE: judge.judge(Embedding(np.array(photos, np.float32)))}
    return fuse_opinions([opinions | ({Modality.TEXT: text} if text else {})], DecisionRule())[0]


def named(verdict):
    return [(violation.category, violation.quote) for violation in verdict.violations]


def test_every_photo_gives_its_violations_and_a_category_is_named_once():
    verdict = verdict_of(
        photo(burnt=1), photo(mouldy=0.6, meal=0.4), photo(rotten=1), photo(meal=1)
    )
    assert named(verdict) == [("spoiled", "rotten"), ("badly_cooked", "burnt")]


def test_the_sights_of_one_category_add_up():
    verdict = verdict_of(photo(lizard=0.4, mouldy=0.32, rotten=0.28))
    assert named(verdict) == [("poison_or_animal", "lizard"), ("spoiled", "mouldy")]


def test_a_clean_photo_does_not_name_what_the_text_reports():
    text = Opinion(np.array([0, 0, 1, 0], np.float32), Reason.TEXT_SAYS(quote="worms"))
    verdict = verdict_of(photo(meal=0.95, rotten=0.05), text=text)
    assert (verdict.severity, named(verdict)) == ("high", [])


@pytest.mark.parametrize(
    ("sure", "possible", "level"), [("rotten", "lizard", "critical"), ("burnt", "rotten", "high")]
)
def test_a_sure_sight_does_not_hide_a_graver_one_in_another_photo(sure, possible, level):
    verdict = verdict_of(photo(**{sure: 1}), photo(meal=0.55, **{possible: 0.45}))
    assert (verdict.severity, verdict.violations[0].quote) == (level, possible)


@pytest.mark.parametrize(
    ("photos", "level"),
    [
        ([photo(page=1)], None),
        ([photo(meal=1, writing=2)], "low"),
        ([photo(meal=1), photo(page=1)], "low"),
        ([photo(lizard=1), photo(meal=1, writing=2)], "critical"),
        ([photo(page=0.7, rotten=0.3, writing=2)], "high"),
    ],
)
def test_writing_asks_for_review_and_hides_no_level(photos, level):
    verdict = verdict_of(*photos)
    assert (verdict.severity, verdict.doubtful) == (level, True)
    assert sentences(verdict)[0].endswith(UNREAD)


def test_concepts_like_those_of_default_1_answer_as_they_did():
    beside = verdict_of(photo(meal=1, writing=2), photo(page=1), like_default_1=True)
    assert (beside.doubtful, sentences(beside)) == (False, ["one photo looks like meal"])
    rotten = verdict_of(photo(rotten=1), photo(meal=0.7, lizard=0.3), like_default_1=True)
    assert (rotten.severity, named(rotten)) == ("high", [])


def test_every_shipped_concept_above_low_has_a_category_of_its_level():
    listed = (ROOT / "workers/thali/training/default_model/concepts.toml").read_text()
    for concept in tomllib.loads(listed)["concept"]:
        level = Category(concept["category"]).severity if "category" in concept else "low"
        assert level == concept.get("level", "low"), concept["looks"]


def meal():
    return Image.open(ROOT / "docs/examples/photos/meal.jpg").convert("RGB").resize((800, 600))


def letter():
    page = Image.new("RGB", (500, 600), "ivory")
    words = "To the officer. We wish to bring a matter at our school to your kind notice. " * 6
    ImageDraw.Draw(page).text((30, 40), fill(words, 38), "navy", font_size=23, spacing=14)
    return page


def letter_beside_a_meal():
    table = Image.new("RGB", (1340, 640), "saddlebrown")
    table.paste(meal(), (10, 20))
    table.paste(letter().rotate(4, fillcolor="saddlebrown"), (825, 20))
    return table


def chat_with_a_meal():
    screen = Image.new("RGB", (540, 960), "#ece5dd")
    screen.paste(meal().resize((440, 400)), (20, 40))
    pen = ImageDraw.Draw(screen)
    for top in range(470, 900, 115):
        pen.rounded_rectangle((80, top, 520, top + 95), 12, "#dcf8c6")
        pen.text(
            (95, top + 15), "Please come to the school now\nand call me", "black", font_size=26
        )
    return screen


def stamped_meal():
    stamped = meal()
    pen = ImageDraw.Draw(stamped, "RGBA")
    pen.rectangle((150, 470, 790, 590), (0, 0, 0, 150))
    stamp = "Rampur, Bihar, India\nLat 25.91 Long 84.75\n04/01/27 12:40 PM"
    pen.text((165, 480), stamp, "white", font_size=28)
    return stamped


@pytest.mark.model
@pytest.mark.parametrize(
    ("picture", "holds_writing"),
    [
        (letter, True),
        (letter_beside_a_meal, True),
        (chat_with_a_meal, True),
        (meal, False),
        (stamped_meal, False),
    ],
)
def test_a_cover_note_does_not_pass_writing_as_mild(embedder, scorer, picture, holds_writing):
    picture().save(file := io.BytesIO(), "JPEG")
    content = Content("The lunch was very tasty", photos=[file.getvalue()])
    [verdict] = scorer.score(list(embedder.embed([content])))
    assert verdict.doubtful == holds_writing
    assert any(UNREAD in reason for reason in sentences(verdict)) == holds_writing
