from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.domain.checklist import read_field
from thali.domain.days import meal_day
from thali.domain.facts import may_read_differently
from thali.domain.place_fields import is_place
from thali.domain.urgent import has_urgent_field
from thali_schema.fields import field_named, known_fields

NAMES = {
    "children_ill": (
        *("meal/children_ill", "Children ill", "form.effect.children_ill", "ChildrenIll"),
        *("Children Ill (Value) - Meal Helpline", "4. How many students fell sick?", "आजारी मुले"),
    ),
    "days_without_meal": ("Effect/Days without meal", "No. of days meal not served"),
    "school_id": ("यू-डायस कोड", "udise_sch_code", "School/Code", "UDISE+ Code"),
    "school_name": ("School", "schname", "विद्यालय का नाम", "visit/school/name"),
    "kitchen_id": ("Kitchen", "School/Kitchen", "रसोई"),
    "state": ("State", "#adm1", "மாநிலம்"),
    "district": ("Field:District", "#adm2+name+i_hi", "ज़िला", "जिला District", "जिल्ला (District)"),
    "block": ("blkname", "प्रखण्ड", "Taluka", "Tehsil", "Mandal", "Sub-District"),
    "village": ("vilname", "गाँव", "गांव", "Village *"),
    "meal_date": ("Date", "Date (dd/mm/yyyy)", "form.date", "दिनांक", "#date+occurred"),
    "latitude": ("#geo+lat", "Location.lat"),
    None: (
        *("District code", "Block code", "District (code)", "district/code", "#adm2+code"),
        *("stock/expiry/date", "Date (resolved)", "Date of birth", "#date+closed", "Description"),
        *("hygiene/kitchen", "Where were the rats?/Kitchen", "Who was told?/School", ""),
        "No children ill",
    ),
}


@pytest.mark.parametrize(("field", "name"), [(f, n) for f, names in NAMES.items() for n in names])
def test_a_name_means_one_field_or_none(field, name):
    assert field_named(name) == field


@pytest.mark.parametrize("name", ["School", "UDISE", "school_id"])
@pytest.mark.parametrize(
    "code", ["09150100101", 9150100101, "9150100101.0", "०९१५०१००१०१", "'09-15-01-00101"]
)
def test_a_school_code_is_eleven_plain_digits(name, code):
    assert known_fields({name: code}) == {"school_id": "09150100101"}


def test_a_school_may_be_given_by_name_and_code_at_once():
    found = known_fields({"School": "PS Amnour (10170100201)"})
    assert found == {"school_id": "10170100201", "school_name": "PS Amnour"}


@pytest.mark.parametrize("blank", ["-", "---", "NA", "n/a", "N.A.", "null"])
def test_a_placeholder_gives_way_to_any_value(blank):
    sent = {"district": blank, "Zila": "Saran", "children_ill": blank, "Date": blank}
    assert known_fields(sent) == {"district": "Saran"}


def test_what_cannot_be_a_place_is_none():
    assert not known_fields({"Kitchen": "Dirty", "School": "1.01701E+10", "State": "x" * 999})


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        (("district", "Saran"), ("District", "Gaya"), "Saran"),
        (("District (Value) - F", 2), ("District (Category) - F", "Saran"), "Saran"),
        (("children_ill", 0), ("Children ill", "7"), 7),
        (("children_ill", 3), ("Children ill", "about 20"), "about 20"),
        (("children_ill", "45 me se 0"), ("Children ill", 3), 3),
        (("children_ill", "no"), ("Children ill", "yes"), "yes"),
        (("children_ill", 0), ("Children ill", "half the class"), "half the class"),
        (("children_ill", 0), ("Children ill (Category) - F", "0-5"), 0),
        (("Date", "2026-11-20"), ("visit/meal_date", "2026-11-03"), "2026-11-03"),
    ],
)
def test_of_two_keys_the_surer_place_and_the_graver_count_win(one, other, wanted):
    for pairs in ([one, other], [other, one]):
        assert list(known_fields(dict(pairs)).values()) == [wanted]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.dictionaries(
        st.sampled_from([name for names in NAMES.values() for name in names]) | st.text(),
        st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    )
)
def test_any_metadata_gives_only_fields_under_their_own_names(metadata):
    assert all(field_named(name) == name for name in known_fields(metadata))


@pytest.mark.parametrize(
    ("sent", "day"),
    [
        ({"Date of meal": "14/12/2026"}, 14),
        ({"Date": "14/12/2026", "Timestamp": "15/12/2026 09:00"}, 14),
        ({"Date": "15/12/2026", "Complaint date": "13/12/2026"}, 13),
        ({"Date": "10/12/2026", "Timestamp": "12/11/2026 09:00"}, 10),
        ({"resolution/date": "15/12/2026"}, 16),
        ({"meal_date": "---"}, 16),
    ],
)
def test_the_meals_day_is_found_under_any_of_its_names(sent, day):
    assert meal_day(sent, datetime(2026, 12, 16, 8, tzinfo=UTC)) == (date(2026, 12, day), False)


def test_the_name_of_a_flow_is_no_part_of_its_questions():
    assert not has_urgent_field({"Class (Value) - Poisoning helpline": 5})
    assert has_urgent_field({"Deaths (Value) - Helpline": 1})
    assert read_field("Lizard found (Value) - Helpline", "yes").categories == ("poison_or_animal",)


@pytest.mark.parametrize("name", ["Kitchen", "kitchen_id"])
def test_a_kitchen_that_is_rated_and_not_named_is_still_a_report(name):
    assert read_field(name, "dirty").categories == ("hygiene",)
    assert read_field(name, "Bal Vikas Samiti") == read_field(name, "K-12") == ((), False, None)


def test_every_name_of_a_place_is_kept_from_trained_models():
    fields = ("school_id", "school_name", "kitchen_id", "state", "district", "block", "village")
    assert all(is_place(name) for field in fields for name in NAMES[field])
    assert is_place("District code")
    assert is_place("form.visit.panchayat")


@pytest.mark.parametrize(
    ("sent", "differs"),
    [
        ({"meal/children_ill": 7}, True),
        ({"children_ill": "0 of 45"}, True),
        ({"Detail": "Two girls fainted"}, True),
        ({"children_ill": 7, "State": "Bihar", "Remarks": "Seen"}, False),
    ],
)
def test_an_upgrade_knows_which_fields_to_score_again(sent, differs):
    assert may_read_differently(sent, has_text=True) is differs


@pytest.mark.parametrize(
    ("own", "schools"), [("complainant/district", "meal/district"), ("District", "School District")]
)
def test_the_schools_district_comes_before_a_persons(own, schools):
    assert known_fields({own: "Patna", schools: "Saran"}) == {"district": "Saran"}
