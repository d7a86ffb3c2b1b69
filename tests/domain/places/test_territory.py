import pytest

from thali.domain.places.gazetteer import (
    District,
    districts_named,
    districts_of,
    districts_of_code,
    share_territory,
    state_named,
    state_of_code,
    states,
    was_part_of,
)
from thali.domain.places.tables import listed, rows_of

DISTRICTS = {district for state in states() for district in districts_of(state)}


def names(prefix: str) -> list[str]:
    return [district.name for district in districts_of_code(f"{prefix}0100101")]


def test_a_code_gives_its_district_in_any_digits():
    assert names("1017") == names("१०१७") == ["Saran"]
    assert state_of_code("10170100101") == "Bihar"


def test_a_code_of_a_split_district_gives_every_part_with_the_parent_first():
    assert names("2816") == ["Krishna", "Eluru", "NTR"]
    assert names("0817") == ["Barmer", "Balotra"]


def test_a_part_that_has_its_own_prefix_is_not_in_its_parents():
    assert names("2721") == ["Thane"]


def test_a_mixed_prefix_gives_each_district():
    assert names("3001") == ["North Goa", "South Goa"]


def test_a_code_from_before_a_state_was_split_gives_todays_state():
    assert state_of_code("28050100101") == "Telangana"
    assert state_of_code("01070100101") == "Ladakh"


def test_an_unknown_prefix_still_gives_its_state():
    assert (names("1099"), state_of_code("10990100101")) == ([], "Bihar")


@pytest.mark.parametrize(
    "code", ["", "1017", "101701001011", "S0170100101", "99170100101", "²" * 11]
)
def test_other_codes_give_nothing(code):
    assert (districts_of_code(code), state_of_code(code)) == ((), None)


def test_a_district_shares_territory_with_its_parent_but_not_its_neighbour():
    krishna, ntr, guntur = (District("Andhra Pradesh", n) for n in ("Krishna", "NTR", "Guntur"))
    assert share_territory(krishna, ntr)
    assert share_territory(ntr, krishna)
    assert share_territory(ntr, ntr)
    assert not share_territory(ntr, guntur)


def test_a_state_was_part_of_its_parent_only():
    assert was_part_of("Telangana", "Andhra Pradesh")
    assert not was_part_of("Andhra Pradesh", "Telangana")


def test_every_name_in_a_picker_resolves_to_itself():
    assert [state for state in states() if state_named(state) != state] == []
    assert [d for d in DISTRICTS if districts_named(d.name, d.state) != (d,)] == []


def test_every_listed_name_finds_its_place():
    for state, _, others in rows_of("state_names"):
        assert {state_named(name) for name in listed(others)} == {state}
    for state, district, _, others in rows_of("district_names"):
        for name in listed(others):
            assert District(state, district) in districts_named(name, state), name


def test_the_tables_name_only_districts_that_exist():
    named = {(state, name) for state, name, _, _ in rows_of("district_names")}
    named |= {(row[0], name) for row in rows_of("districts") for name in listed(row[3])}
    named |= {(row[1], name) for row in rows_of("udise_prefixes") for name in listed(row[3])}
    assert named - DISTRICTS == set()


def test_every_district_can_be_reached_by_a_code():
    reached = {
        d for row in rows_of("udise_prefixes") for d in districts_of_code(f"{row[0]}0100101")
    }
    assert reached == DISTRICTS


def test_a_name_in_an_indian_script_is_listed_for_all_who_bear_it():
    for state, district, _, others in rows_of("district_names"):
        namesakes = {d for d in DISTRICTS if d.name == district}
        for name in listed(others):
            if not name.isascii():
                assert namesakes <= set(districts_named(name)), (state, name)
