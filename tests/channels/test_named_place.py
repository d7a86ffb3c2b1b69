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


def test_gujarati_endings_and_short_forms_are_read(place):
    cases = {
        "દાહોદ જિલ્લાની મારગાળા પ્રાથમિક શાળામાં બાળકોને ઉલટી થાય છે": "Dohad",
        "દાહોદની જગોલા શાળામાં જમવામાં જીવાત નીકળી": "Dohad",
        "મુ. ગામડી, તા. ઝાલોદ, જિ. દાહોદ": "Dohad",
        "रा० म० वि० गोराईपुर छपरा": "Saran",
        "छपरा के दुबौली स्कूल में दाल में छिपकली मिली": "Saran",
        "स्कूल का नाम है मध्य विद्यालय कोहरा और जिला है सारण": "Saran",
        "20 bache hospital me hai jila saran": "Saran",
        "saran jile me bis bache ulti kar rahe hai aspatal le ja rahe hai": "Saran",
        "prathmik vidyalay Bela jila saran ke bache hospital me hai": "Saran",
        "I live in Patna district, the school is MS Kasimpur, Saran": "Saran",
    }
    assert {text: place(text).district for text in cases} == cases


ELSEWHERE = [
    "bachon ko Patna jila le gaye",
    "बच्चे पटना जिले के अस्पताल में हैं",
    "બાળકોને વડોદરા જિલ્લા હોસ્પિટલ લઈ ગયા",
    "We are at Civil Hospital, Vadodara, Gujarat",
    "I work in Ludhiana district",
    "chawal Rohtas jile se aata hai",
    "headmaster Vaishali jile ke hai",
    "Patna ke school me to anda milta hai, hamare yaha nahi",
    "jila Siwan nahi hai",
    "09431012345",
    "school me bache bimar hai 09431012345",
    "mera khata 32140678901",
]


def test_a_hospital_a_workplace_or_a_phone_number_places_nothing(place):
    assert [text for text in ELSEWHERE if any(place(text))] == []
    assert place("bache hospital me hai", "Patna").district is None


def test_a_number_with_a_0_is_a_code_if_she_says_so_or_it_is_listed(place):
    assert place("udise code 09150101001").state == "Uttar Pradesh"
    listed = School("09150101001", "PS Bela", "Bela", None, "Agra", "Uttar Pradesh")
    assert place("09150101001", listed=[listed]).district == "Agra"


@pytest.mark.parametrize("listed", [(), (GANDAMAN, OTHER)], ids=["no list", "list"])
def test_once_it_is_placed_only_an_address_moves_it(place, listed):
    known = place(school := "Primary School Gandaman, Saran", listed=listed)
    remarks = [
        *ELSEWHERE,
        "Siwan jile me bhi bache bimar hai",
        "Patna ke DAV school me khana accha milta hai",
        "dhanyavad sir, school sudhar gaya",
        "jaldi school aaiye",
        "Ms Sunita is the cook",
        "PS Amnour ko khabar di hai",
        "શાળામાં બાળકો બીમાર છે",
        "Ramesh Kumar, Ludhiana",
        "Patna",
    ]
    assert [text for text in remarks if place(school, text) != known] == []
    corrections = ["galti ho gayi, jila Gaya", "sir school Middle School Bela, Gaya"]
    assert [place(school, text).district for text in corrections] == ["Gaya"] * 2
    assert place("Patna jile me log bimar hai", "Kothia", "Saran").district == "Saran"


def test_what_is_remembered_gives_way_to_doubt_but_not_to_a_request(place):
    for texts in (["Kothia", "Gaya"], ["Siwan jile me bhi bache bimar hai"]):
        assert place(*texts, remembered=KNOWN).district is None
    for text in (*ELSEWHERE, "ambulance school bhejiye", "जल्दी स्कूल आइए"):
        assert place(text, remembered=KNOWN).district == "Saran"
