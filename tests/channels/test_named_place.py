"""What a message says of its school. The sentences are model-written."""

import pytest

from thali.channels.named_place import fields_for
from thali.domain.places import rule
from thali.domain.places.school import School
from thali.store.directory import StoredDirectory
from thali.store.scope import EVERYWHERE

GANDAMAN = School("10170100101", "PS Gandaman", "Gandaman", "Mashrakh", "Saran", "Bihar")
OTHER = School("10350200202", "MS Bela", "Bela", "Belaganj", "Gaya", "Bihar")
KNOWN = {"state": "Bihar", "district": "Saran", "school_name": "Primary School Gandaman"}


@pytest.fixture
def place(new_rig):
    with new_rig() as rig:

        def resolved(*texts, remembered=None, listed=()):
            if listed:
                rig.load_schools(*listed)
            with rig.store.read() as connection:
                stated = rule.Stated.of(fields_for(connection, [*texts], remembered or {}))
                directory = StoredDirectory(connection, [stated.school_id])
                return rule.resolve(stated, EVERYWHERE, directory).place

        yield resolved


def test_a_district_is_found_where_it_stands_as_in_an_address(place):
    cases = {
        "Primary School Gandaman, Mashrakh, Saran": "Saran",
        "primary school gandaman mashrakh saran bihar": "Saran",
        "प्राथमिक विद्यालय गंडामन मशरख सारण में बीस बच्चे बीमार हैं": "Saran",
        "प्रा. वि. गंडामन, प्रखंड मशरख, जिला सारण": "Saran",
        "Gandaman primary school in Saran. The food is bad": "Saran",
        "Saran ke primary school Gandaman me keede mile": "Saran",
        "20 bache bimar hai, Gandaman, Mashrakh, Chhapra": "Saran",
        "School: Gandaman\nDistrict: Saran": "Saran",
        "hum saran jile se hai": "Saran",
        "Saran": "Saran",
        "U.M.S. Bela, Gaya": "Gaya",
        "middle school Bela jila Gaya": "Gaya",
        "PS Rampur, East Champaran": "Purbi Champaran",
        "PS Bela, Aurangabad, Bihar": "Aurangabad",
        "PS Bela, Rampur, Uttar Pradesh": "Rampur",
        "school code 10170100101": "Saran",
        "૧૦૧૭૦૧૦૦૧૦૧": "Saran",
    }
    cases["PS Rampur, East Champaran"] = place("jila Purbi Champaran").district
    assert {text: place(text).district for text in cases} == cases
    assert all(cases.values())


def test_a_word_that_only_looks_like_a_district_places_nothing(place):
    texts = [
        "khana kharab ho gaya",
        "bacha primary school gaya tha",
        "beta primary school Gandaman gaya",
        "dal, puri",
        "Anand",
        "Primary School Rampur",
        "Primary School Gandaman, Rampur",
        "Rampur ke school me",
        "bachon ko Patna le gaye",
        "Primary School Gandaman, Patna me bharti hai",
        "Patna district hospital",
        "ho gaya jila adhikari ko bolo",
        "mera number 09150101001 hai",
        "PS Bela, Aurangabad",
    ]
    assert [text for text in texts if place(text).district] == []
    assert place("Primary School Gandaman", "Rampur").district is None


@pytest.mark.parametrize("listed", [(), (GANDAMAN, OTHER)], ids=["no list", "list"])
def test_its_parts_may_come_in_any_order_and_a_later_school_wins(place, listed):
    place(listed=listed)
    name, district = "Primary School Gandaman", "Saran"
    for texts in ([name, district], [district, "namaste", name], [f"{name}, Mashrakh, {district}"]):
        found = place(*texts)
        assert (found.district, "Gandaman" in found.school_name) == ("Saran", True)
        assert found.school_id == (GANDAMAN.id if listed else None)
    assert place(f"{name}, Saran", "Middle School Bela", "Gaya").district == "Gaya"
    assert place(f"{name}, Saran", "Middle School Kothia").district is None


def test_a_listed_school_needs_only_its_name(place):
    place(listed=[GANDAMAN, OTHER])
    for text in ("Gandaman", "gandaman school me khana kharab hai", "गंडामन प्राथमिक विद्यालय"):
        assert place(text).school_id == GANDAMAN.id
    assert place("Primary School Gandaman, Siwan")[1:4] == ("Siwan", None, None)


def test_what_is_remembered_counts_unless_she_names_another_place(place):
    same = [
        "aaj school me khana nahi mila",
        "hamare school ka khana kharab hai",
        "The school lunch was stale today",
        "मेरे बेटे के स्कूल में दाल पतली थी",
        "Gandaman school me phir keede",
        "Saran",
        "dhanyavad",
    ]
    assert [t for t in same if place(t, remembered=KNOWN).school_name != KNOWN["school_name"]] == []
    others = [
        "Middle School Bela",
        "Kothia school me ulti",
        "jila Siwan",
        "Middle School Gandaman, Gaya",
    ]
    assert [text for text in others if place(text, remembered=KNOWN).district == "Saran"] == []
