import pytest
from hypothesis import given
from hypothesis import strategies as st

from thali.domain.places.gazetteer import District, districts_named, state_named, states


def names(written: str, state: str | None = None) -> list[str]:
    return sorted(district.name for district in districts_named(written, state))


@pytest.mark.parametrize(
    ("state", "spellings"),
    [
        (
            "Bihar",
            ["BR", "bh", "IN-BR", "BIHAR ", "बिहार", "Bihar State", "Bihar (BR)", "10-Bihar"],
        ),
        ("Uttar Pradesh", ["U.P.", "उ.प्र.", "उ0प्र0", "यूपी", "Utarpradesh", "uttar_pradesh"]),
        ("Odisha", ["Orissa", "OR", "Odissa", "ଓଡ଼ିଶା", "उड़ीसा"]),
        ("Telangana", ["TS", "TG", "తెలంగాణ"]),
        ("Jammu and Kashmir", ["J&K", "Jammu & Kashmir"]),
        ("Uttarakhand", ["Uttaranchal", "Uttrakhand"]),
        ("Delhi", ["NCT of Delhi", "दिल्ली"]),
    ],
)
def test_a_state_is_known_however_it_is_written(state, spellings):
    assert {written: state_named(written) for written in spellings} == dict.fromkeys(
        spellings, state
    )


@pytest.mark.parametrize(
    "written", ["", "NA", "State", "India", "Pradesh", "Uttar", "Bidar", "Saran", "Assam/Bihar"]
)
def test_other_words_are_no_state(written):
    assert state_named(written) is None


@pytest.mark.parametrize("state", ["Bihar", None])
@pytest.mark.parametrize(
    "written",
    [
        *("SARAN", "Saran.", "Saran District", "Dist.Saran", "218-Saran", "Saaran"),
        *("सारण", "जिला- सारण", "સારણ", "সারণ জেলা", "Chhapra", "छपरा"),
        *("Saran, Bihar", "Bihar/Saran", "Saran (BR)", "सारण जिला बिहार", "Saran, Bihar, India"),
        *("Saran (Chhapra)", "Chapra Saran"),
    ],
)
def test_a_district_is_known_however_it_is_written(written, state):
    assert districts_named(written, state) == (District("Bihar", "Saran"),)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Allahabad", "Prayagraj"),
        ("Chhatrapati Sambhajinagar", "Aurangabad"),
        ("Sasaram", "Rohtas"),
        ("Muzafarpur", "Muzaffarpur"),
        ("Kooch Bihar", "Coochbehar"),
        ("east_champaran", "Purbi Champaran"),
        ("Champaran (West)", "Pashchim Champaran"),
        ("पूर्व चम्पारण", "Purbi Champaran"),
        ("দক্ষিণ চব্বিশ পরগণা", "24 Paraganas South"),
        ("பாகல்பூர் மாவட்டம்", "Bhagalpur"),
        ("ಸಮಸ್ತಿಪುರ", "Samastipur"),
        ("সোলাপুর", "Solapur"),
        ("ਰਾਮਪੁਰ", "Rampur"),
        ("चंडीगढ़", "Chandigarh"),
        ("फलोदी", "Phalodi"),
    ],
)
def test_former_names_towns_translations_and_other_scripts_are_known(written, name):
    assert names(written) == [name]


@pytest.mark.parametrize(
    "written",
    [
        *("Aurangabad", "औरंगाबाद", "बिलासपुर", "हमीरपुर", "ಪ್ರತಾಪಗಢ", "Bijapur", "Lakhimpur"),
        *("Champaran", "24 Parganas", "Kanpur", "Bangalore", "Saran, Siwan"),
    ],
)
def test_a_name_that_fits_two_districts_gives_both(written):
    assert len(districts_named(written)) == 2


def test_the_state_tells_namesakes_apart():
    assert districts_named("औरंगाबाद", "Bihar") == (District("Bihar", "Aurangabad"),)
    assert districts_named("Hamirpur (H.P.)") == (District("Himachal Pradesh", "Hamirpur"),)


def test_a_district_is_found_under_the_state_that_it_left():
    assert districts_named("Warangal", "Andhra Pradesh") == (District("Telangana", "Warangal"),)
    assert districts_named("Kargill", "Jammu and Kashmir") == (District("Ladakh", "Kargil"),)


def test_another_state_gives_only_exact_names_so_that_the_disagreement_shows():
    assert districts_named("Patan", "Bihar") == (District("Gujarat", "Patan"),)
    assert districts_named("Aurangabad (BH)", "Maharashtra") == (District("Bihar", "Aurangabad"),)
    assert names("Muzafarpur", "Gujarat") == []


def test_a_typing_slip_is_forgiven_only_within_a_known_state():
    assert names("Bhagalpru", "Bihar") == ["Bhagalpur"]
    assert names("Bhagalpru") == []


def test_a_bare_direction_is_a_district_only_in_a_state_that_names_them_so():
    assert names("North", "Delhi") == names("North Delhi") == ["North"]
    assert names("North") == names("North", "Bihar") == []


@pytest.mark.parametrize(
    "written",
    [
        *("", " ", "District", "District 1", "Unknown", "NA", "None", "Other", "test", "पता नहीं"),
        *("Bihar", "Goa", "CH", "Mashrakh", "Madhuban", "Gopalpur", "South Champaran", "City"),
        *("Saran, Gujarat", "Rampur, Mashrakh", "Saran or Siwan"),
    ],
)
def test_what_is_no_district_is_not_taken_for_one(written):
    assert [state for state in (None, *states()) if districts_named(written, state)] == []


@given(st.text(st.characters(), max_size=300) | st.text("सारणிং़्ﷺ\n\0(,- aN1", max_size=40))
def test_any_text_gets_an_answer(written):
    assert state_named(written) in (None, *states())
    assert isinstance(districts_named(written, "Bihar"), tuple)
