import pytest

from thali.domain.places.school import School
from thali.domain.places.school_matching import Asked, choose, ranked
from thali.domain.places.school_names import read_name


def school(name, village, block="Amnour", district="Saran", **more):
    return School(f"{name}, {village}, {block}", name, village, block, district, "Bihar", **more)


def match(schools, name, village=None, *, knows_district=False):
    asked = Asked(read_name(name), read_name(village), knows_district)
    return choose(asked, ranked(asked, schools))


VILLAGE = [
    school("PS DHARAMPUR", "DHARAMPUR"),
    school("U.M.S. DHARAMPUR", "DHARAMPUR"),
    school("PS DHARAMPUR KANYA", "DHARAMPUR"),
    school("PS DHARAMPUR URDU", "DHARAMPUR"),
    school("PS DHARAMPUR NO. 2", "DHARAMPUR"),
    school("NPS DHOBI TOLA", "DHARAMPUR"),
    school("HIGH SCHOOL", "DHARAMPUR"),
    school("GAMDI PRI.SHALA", "GAMDI", "Zalod", "Dahod"),
]


@pytest.mark.parametrize(
    ("name", "village", "listed"),
    [
        ("प्राथमिक विद्यालय धर्मपुर", None, "PS DHARAMPUR"),
        ("प्रा. वि. धरमपुर", "धरमपुर", "PS DHARAMPUR"),
        ("Govt. primery scool Dharam Pur, Amnour, Saran", None, "PS DHARAMPUR"),
        ("ধরমপুর প্রাথমিক বিদ্যালয়", None, "PS DHARAMPUR"),
        ("dharampur middle school", None, "U.M.S. DHARAMPUR"),
        ("उत्क्रमित मध्य विद्यालय", "धर्मपुर", "U.M.S. DHARAMPUR"),
        ("girls primary school", "Dharmpur", "PS DHARAMPUR KANYA"),
        ("उर्दू स्कूल धर्मपुर", None, "PS DHARAMPUR URDU"),
        ("प्राथमिक विद्यालय धर्मपुर नं २", None, "PS DHARAMPUR NO. 2"),
        ("धोबी टोला स्कूल", "धर्मपुर", "NPS DHOBI TOLA"),
        ("उच्च विद्यालय धर्मपुर", None, "HIGH SCHOOL"),
        ("ગામડી પ્રા. શાળા", None, "GAMDI PRI.SHALA"),
    ],
)
def test_a_school_is_found_as_parents_write_it(name, village, listed):
    assert match(VILLAGE, name, village).school.name == listed


@pytest.mark.parametrize(
    ("name", "village"),
    [
        ("Dharampur school", None),
        ("primary school", "Dharampur"),
        (None, "Dharampur"),
        ("Sanskrit school Dharampur", None),
        ("PS Dharampur 3", None),
        ("PS Dharampur", "Sitalpur"),
        ("PS Dharampur, Siwan", None),
        ("Dhobi tola school", None),
    ],
)
def test_a_name_that_fits_several_schools_or_none_quite_gives_only_candidates(name, village):
    found = match(VILLAGE, name, village)
    assert found.school is None
    assert 1 <= len(found.candidates) <= 5


def test_a_school_of_another_level_is_not_taken_for_one_that_the_list_lacks():
    only = school("MS SITALPUR", "SITALPUR")
    assert match([only], "primary school Sitalpur") == (None, [only])


def test_a_name_without_a_level_takes_that_of_its_type():
    listed = [
        school("SITALPUR", "SITALPUR", school_type="Primary with Upper Primary"),
        school("SITALPUR.", "SITALPUR", school_type="Secondary Only"),
    ]
    assert match(listed, "Sitalpur primary school").school == listed[0]
    assert match(listed, "Sitalpur high school").school == listed[1]


def test_even_the_lists_own_spelling_does_not_choose_between_districts():
    listed = [school("PS SITALPUR", "SITALPUR"), school("NPS SITAL PUR", "X", "Maner", "Patna")]
    assert match(listed, "PS SITALPUR") == (None, listed)


def test_a_name_that_is_common_in_the_list_needs_the_district():
    listed = [school("PS SITALPUR", "SITALPUR"), school("MS SITALPUR", "SITALPUR", "Ekma")]
    assert match(listed, "primary school Sitalpur").school is None
    assert match(listed, "primary school Sitalpur", knows_district=True).school == listed[0]


@pytest.mark.parametrize(
    ("listed", "other"), [("BASANTPUR", "Basatpur"), ("BANNI", "Babhnaiya"), ("SAKARI", "Sonpur")]
)
def test_a_village_that_only_sounds_alike_is_not_taken(listed, other):
    assert match([school(f"MS {listed}", listed)], f"middle school {other}").school is None


@pytest.mark.parametrize("name", ["", "school", "???", "a " * 5000, "💥", "Zzyzx"], ids=len)
def test_a_name_that_says_nothing_finds_nothing(name):
    assert match(VILLAGE, name) == (None, [])
