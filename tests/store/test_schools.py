import pytest

from thali.domain.places.school import School
from thali.pipeline.school_import import refresh_terms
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


def test_schools_are_found_by_id_and_block(connection):
    assert schools.count(connection) == len(LIST)
    assert schools.by_id(connection, [LIST[0].id, "nobody"]) == {LIST[0].id: LIST[0]}
    assert schools.blocks(connection, "bihar", "saran") == ["Amnour", "Ekma", "Mashrakh"]
    assert schools.has_district(connection, None, "patna")
    assert not schools.has_district(connection, "gujarat", "patna")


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


def test_a_picker_takes_the_middle_of_a_name_and_a_start_that_is_also_a_word(rig):
    listed = [School("1", "MS MADHOPUR", district="Saran"), School("2", "KGBV", district="Saran")]
    with rig.store.write() as connection:
        school_loading.save(connection, listed)
        assert schools.search(connection, "hopu", None, "saran", None, 5) == listed[:1]
        assert schools.search(connection, "madh", None, None, None, 5) == listed[:1]
        assert schools.search(connection, "कस्तूरबा", None, None, None, 5) == listed[1:]
        assert schools.search(connection, "x\0\ud800", None, "saran", None, 5) == []


def test_a_block_that_the_list_spells_otherwise_still_finds_the_school(connection):
    assert schools.match(connection, "Gamdi school", None, None, None, "ઝાલોદ").school == LIST[7]
    assert schools.match(connection, "Gamdi school", None, None, None, "ekma") == (None, LIST[7:])


def test_no_school_is_sure_while_a_rival_may_be_among_those_not_read(rig):
    crowd = [School(f"{n:03}", "MS SITALPUR KANYA", district="Saran") for n in range(1, 200)]
    twins = [School(code, "PS SITALPUR", district="Saran") for code in ("000", "999")]
    with rig.store.write() as connection:
        school_loading.save(connection, [twins[0], *crowd, twins[1]])
        found = schools.match(connection, "PS Sitalpur", None, None, "saran", None)
    assert found.school is None
    assert len(found.candidates) == 5


def test_terms_that_an_earlier_release_made_are_made_anew(rig, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(school_loading, "rules_digest", lambda: "earlier")
        earlier.setattr(school_loading, "terms_of", lambda school: {"other"})
        with rig.store.write() as connection:
            school_loading.save(connection, LIST)
        refresh_terms(rig.store)
    refresh_terms(rig.store)
    with rig.store.read() as connection:
        assert schools.match(connection, "Gamdi school", None, None, None, None).school == LIST[7]
        assert school_loading.terms_are_current(connection)
