import pytest

from thali.domain.places import gazetteer
from thali.domain.places.area import Area, same_block
from thali.domain.text import fold


def test_every_district_is_itself_again_as_a_column_holds_it():
    for state in gazetteer.states():
        assert Area(fold(state)).state == state
        for district in gazetteer.districts_of(state):
            assert Area(*map(fold, district)).names == (*district, None)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Mashrakh", "मशरख प्रखंड", True),
        ("MASRAKH Block", "Mashrakh", True),
        ("Bharatpur-II", "bharatpur 2", True),
        ("Bharatpur-I", "Bharatpur-II", False),
        ("Bharatpur", "Bharatpur II", False),
        ("Manjhi", "Marhaura", False),
        ("??", "!!", False),
    ],
)
def test_a_block_is_known_by_its_sound_and_its_number(one, other, is_same):
    assert same_block(one, other) is is_same
