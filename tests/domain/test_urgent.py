import unicodedata

import pytest

from thali.domain.urgent import has_urgent_field, is_urgent


@pytest.mark.parametrize(
    "text",
    [
        "30 children fell ILL.",
        "#foodpoisoning at the hostel",
        "bacho ko ultiyan ho rahi hai",
        "dal me chhipkali thi",
        "बच्चों को उल्टियाँ हुईं।",
        "ডালে টিকটিকি",
        "मुलांना विषबाधा झाली",
        "குழந்தைகளுக்கு வாந்தியும் மயக்கமும்",
        "పప్పులో బల్లి",
        "ખીચડીમાં ગરોળી",
        "ಮಕ್ಕಳು ಅಸ್ವಸ್ಥರಾದರು",
        "കുട്ടികൾക്ക് ഭക്ഷ്യവിഷബാധയേറ്റു",
        "ପିଲାମାନେ ଅସୁସ୍ଥ",
        "ਦਾਲ ਵਿੱਚ ਕਿਰਲੀ",
        "I am sick of this, my son is sick again",
        "They got sick. Of course nobody came",
    ],
)
def test_illness_poison_and_dead_animals_are_urgent_in_every_language(text):
    assert is_urgent(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The chilli in the ration will be billed at a higher rate",
        "I'll come tomorrow",
        "We are sick of khichdi",
        "snake gourd curry and great hospitality",
        "a dead fly in the tea",
        "kal rat ko khana late aaya",
        "विषय: भोजन के दस्तावेज",
        "पालक की सब्जी साफ थी",
        "பள்ளியில் எலிமெண்டரி வகுப்பு",
        "ಹಳ್ಳಿಯ ಶಾಲೆಯ ವಿಷಯ",
    ],
)
def test_idioms_and_parts_of_words_are_not_urgent(text):
    assert not is_urgent(text)


@pytest.mark.parametrize("poison", ["जहर", "ज\u093cहर", "\u095bहर", "ज\u200dहर", "ＰＯＩＳＯＮ"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_every_encoding_of_a_word_counts(poison, form):
    assert is_urgent(unicodedata.normalize(form, f"खाने में {poison} था"))


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("हाँ", "नहीं"), (True, False), ("2", "0")])
def test_a_yes_to_an_urgent_question_is_urgent_and_a_no_is_not(yes, no):
    assert has_urgent_field({"ambulance_called": yes})
    assert not has_urgent_field({"ambulance_called": no, "meal_served": yes})


def test_some_emoji_are_urgent():
    assert is_urgent("lunch done 🤮🚑") and is_urgent("dal me 🐍")
    assert not is_urgent("lunch done 😋🙏")
