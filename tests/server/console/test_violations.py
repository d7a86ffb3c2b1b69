import csv
import io
import re
from dataclasses import replace

import pytest

from tests.support.scripted import script, verdict_of, violation
from thali_schema.words import Modality

FOUND = [
    violation("spoiled", "mouldy food", Modality.IMAGE),
    violation("spoiled", "mouldy food"),
    violation("no_meals", "<b>teen din</b>;=1+1", days=3),
    violation("theft"),
    violation("hygiene"),
]


@pytest.fixture
def officer(rig, visitor):
    script(rig, lambda text: replace(verdict_of("high"), violations=FOUND * (text == "bad")))
    for text in ("bad", "unnamed"):
        rig.send(text, text=text)
    rig.work()
    return visitor()


def test_a_card_names_its_three_gravest_categories_once_each(officer):
    tags = re.findall(r'class="tag [^>]*>([^<]*)', officer.get("/").text)
    assert tags == ["Spoiled food", "No meals, 3 days", "Theft", "+1"]


def test_the_page_translates_what_a_photo_shows_but_no_senders_words(officer):
    page = officer.get("/language/hi?to=/complaints/bad").text
    listed = page.partition('class="violations"')[2].partition("</ul>")[0]
    sight, *quotes = re.findall(r'<p dir="auto">(.*)</p>', listed)
    assert sight and not re.search("[a-z]", sight)
    assert quotes[:2] == ["<q>mouldy food</q>", "<q>&lt;b&gt;teen din&lt;/b&gt;;=1+1</q>"]
    assert "भोजन बंद, 3 दिन" in listed


def test_the_export_keeps_the_filter_and_quotes_as_text(officer):
    page = officer.get("/?category=theft").text
    assert '<option value="theft" selected>' in page and "/export.csv?category=theft" in page
    [row] = csv.DictReader(io.StringIO(officer.get("/export.csv?category=theft").text))
    assert "; no_meals (3 days): “<b>teen din</b>;'=1+1”; theft: " in row["violations"]
    officer.get("/language/hi?to=/")
    [row] = csv.DictReader(io.StringIO(officer.get("/export.csv?category=theft").text))
    assert "; सड़ा या बासी खाना: “mouldy food”; भोजन बंद, 3 दिन: " in row["उल्लंघन"]
    assert row["उल्लंघन"].count("mouldy food") == 1
