import pytest

from thali.domain.places.school import School
from thali.store import school_loading, schools

LIST = [
    School("10170100101", "PS DHARAMPUR", "DHARAMPUR", "Amnour", "Saran", "Bihar", "K-12"),
    School("10170100102", "U.M.S. DHARAMPUR", "DHARAMPUR", "Amnour", "Saran", "Bihar", "k 012"),
    School("10170100103", "PS DHARAMPUR URDU", "DHARAMPUR", "Amnour", "Saran", "Bihar"),
    School("10170100104", "NPS DHOBI TOLA", "DHARAMPUR", "Amnour", "Saran", "Bihar"),
    School("10170200101", "PS RAMPUR", "RAMPUR", "Mashrakh", "Saran", "Bihar"),
    School("10170300101", "PS RAM PUR", "RAMPUR", "Ekma", "Saran", "Bihar"),
    School("10280100101", "PS RAMPUR", "RAMPUR", "Maner", "Patna", "Bihar", "K-12"),
    School("24180100101", "GAMDI PRI.SHALA", "GAMDI", "Zalod", "Dahod", "Gujarat"),
]


@pytest.fixture
def connection(rig):
    with rig.store.write() as connection:
        school_loading.save(connection, LIST)
    with rig.store.read() as connection:
        yield connection


def test_schools_are_found_by_id_block_and_kitchen(connection):
    assert schools.count(connection) == len(LIST)
    assert schools.by_id(connection, [LIST[0].id, "nobody"]) == {LIST[0].id: LIST[0]}
    assert schools.blocks(connection, "bihar", "saran") == ["Amnour", "Ekma", "Mashrakh"]
    assert schools.has_district(connection, None, "patna")
    assert not schools.has_district(connection, "gujarat", "patna")
    assert schools.on_kitchen(connection, "k12", "bihar", "saran") == LIST[:2]
    assert len(schools.on_kitchen(connection, "k12", None, None)) == 3


def test_a_name_in_two_places_needs_the_district_or_the_block(connection):
    def match(*place):
        return schools.match(connection, "Primary school Rampur", None, *place)

    assert match(None, None, None).school is None
    assert set(match(None, None, None).candidates) == set(LIST[4:7])
    assert match("bihar", "saran", None).school is None
    assert match(None, "patna", None).school == LIST[6]
    assert match("bihar", "saran", "ekma").school == LIST[5]
    assert match("gujarat", None, None) == (None, [])


def test_a_picker_finds_a_school_by_the_start_of_its_name_village_or_code(connection):
    def search(typed, district=None):
        return schools.search(connection, typed, None, district, None, 10)

    assert set(search("dhara")) == set(LIST[:4])
    assert search("dharampur dho")[0] == LIST[3]
    assert search("ગામ ગામડી") == [LIST[7]]
    assert search("101702") == search("१०१७०२") == [LIST[4]]
    assert search("ramp", "patna") == [LIST[6]]
    assert search("", "patna") == [LIST[6]]
    assert search("%") == search("'; DROP TABLE x") == []
