import pytest

from thali.domain.places.spelling import similarity, sound_key


@pytest.mark.parametrize(
    "spellings",
    [
        ("Mashrakh", "MASRAKH", "Mashrak", "मशरख", "મશરખ"),
        ("Rampur", "Ram Pur", "रामपुर", "রামপুর", "ರಾಂಪುರ"),
        ("Champaran", "चंपारण", "चम्पारण"),
        ("Deoria", "Dewariya", "देवरिया"),
        ("Garhwa", "Gadhva", "गढ़वा"),
        ("Nagaon", "नगांव"),
        ("Indore", "इंदौर"),
        ("Solapur", "সোলাপুর", "സോലാപൂർ"),
        ("Ward 12", "वार्ड १२"),
        ("Sītāmaṛhī", "Sitamadhi"),
    ],
)
def test_spellings_of_one_name_share_a_key(spellings):
    assert len({sound_key(spelling) for spelling in spellings}) == 1


def test_different_names_have_different_keys():
    names = ["Rampur", "Raipur", "Kochi", "Choki", "Saran", "Siwan", "Ward 1", "Ward 11"]
    assert len({sound_key(name) for name in names}) == len(names)


def test_similarity_falls_as_names_differ():
    assert similarity("Mashrakh", "मशरख") == 1
    assert 1 > similarity("Dharampur", "Dharmapuri") > similarity("Dharampur", "Siwan")
    assert similarity("", "?") == 0
