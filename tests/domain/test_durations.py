import pytest

from thali.domain.durations import days_in

STATED = {
    1: ("ek din khana nahi mila", "1-2 din se", "এক দিন"),
    2: (
        *("do din se khana nahi mila", "do teen din se", "2-3 days", "2/3 din", "2 3 din se"),
        *(
            "for a couple of days",
            "48 hours without food",
            "दो-चार दिन से",
            "دو دن سے کھانا نہیں ملا",
        ),
        *("રસોઈ બે દિવસથી બંધ", "be divas thi", "రెండ్రోజులుగా", "দুদিন ধরে", "rendu naala sapadu illa"),
        *("hafte me 2 din", "ek hafte me do din", "no meal 2 days a week", "don divsapasun"),
    ),
    3: (
        *("teen din se", "tin dino se", "3din se", "TEEN DINN SE", "teendin se", "३ दिनों से"),
        *("the third day without lunch", "3rd day of no food", "aaj teesra din hai", "3-4 days"),
        *("three to four days", "three consecutive days", "a 3-day gap", "3 din pehle se band hai"),
        *("তিনদিন ধরে", "তিনি দিন ধৰি", "৩ দিন", "ਤਿੰਨ ਦਿਨਾਂ ਤੋਂ", "ત્રણ દિવસથી", "ତିନି ଦିନ ହେଲା"),
        *("तीन दिवसांपासून", "மூன்று நாட்களாக", "మూడు రోజులుగా", "ಮೂರು ದಿನಗಳಿಂದ", "മൂന്നുദിവസമായി"),
        *("۳ دن سے", "moonu naala", "moodu rojulu nundi", "mooru dinadinda", "moonnu divasamayi"),
        *(
            "class 2 3 din se bhukhi hai",
            "khana bhej do teen din se nahi mila",
            "not fed in 3 days",
        ),
        *("in two weeks, 3 days had no meal", "my 7 year old has had no lunch for 3 days"),
    ),
    6: (
        *("hafte bhar se", "ek hafte se", "for a week", "the whole week", "for the past week"),
        *("pure hafte", "हफ़्ते भर से", "आठवडाभर", "ഒരാഴ്ചയായി", "వారం రోజులుగా", "ஒரு வாரமாக"),
        *("এসপ্তাহ ধৰি", "ایک ہفتے سے", "ondu vaaradinda", "chhe din se", "a full week"),
    ),
    10: ("ten days", "das pandrah din se", "10 se 15 din", "பத்து நாளா"),
    12: (
        "2 hafte se khana kyu nahi mil raha",
        "a fortnight",
        "for weeks",
        "രണ്ടാഴ്ചയായി",
        "kai hafto se",
    ),
    15: ("पन्द्रह दिन से", "pandra din", "15dino se"),
    18: ("3 hafto se", "మూడు వారాలుగా"),
    25: ("mahine bhar se", "twenty-five days", "ఒక నెల రోజులుగా", "এক মাস ধরে", "ಒಂದು ತಿಂಗಳಿಂದ"),
    37: ("dedh mahine se", "डेढ़ महीने से", "one and a half months", "1.5 months"),
    300: ("ek saal se", "saal bhar se", "for a year"),
}
NOT_STATED = (
    "meals were served on only 2 days this month",
    *(
        "",
        "khana nahi mila",
        "class 5",
        "20 children got no mid day meal",
        "kai din se",
        "for days",
    ),
    *("din me do baar", "ek din me do baar", "twice a week", "once a day", "Rs 1000 a month"),
    *("har teesre din", "every 2 days", "3 din pehle", "3 days ago", "a week ago", "तीन दिन पहले"),
    *("तीन दिवसांपूर्वी", "তিনদিন আগে", "மூன்று நாட்களுக்கு முன்", "మూడు రోజుల క్రితం", "تین دن پہلے"),
    *("since 12/01/2027", "12-01-2027 din somvar", "15 August ke din", "the second week of June"),
    *("the third day of the month", "2026 saal", "5 saal ka bachcha", "5 year old", "a 3-year-old"),
    *("2 saal ki bachchi", "৮ বছরের মেয়ে", "khana de do din bhar bhukhe hain", "what do I do"),
    *(
        "class 5 din bhar bhukhi rahi",
        "2 ghante late",
        "fix it within 3 days",
        "3 din purana khana",
    ),
    *("10 din ki chutti", "it may be days", "asal me", "ശനിയാഴ്ച", "pichle hafte", "0 days"),
)


@pytest.mark.parametrize(("text", "days"), [(text, n) for n in STATED for text in STATED[n]])
def test_a_duration_is_the_fewest_school_days_that_it_can_mean(text, days):
    assert days_in(text) == days


@pytest.mark.parametrize("text", NOT_STATED)
def test_other_numbers_and_times_are_no_duration(text):
    assert days_in(text) is None


def test_of_several_durations_the_nearest_counts_or_else_the_first():
    text = "रसोइया को 2 महीने से वेतन नहीं मिला और चार दिन से खाना बंद है"
    assert days_in(text, near=text.index("खाना")) == 4
    assert days_in(text, near=text.index("वेतन")) == days_in(text) == 50
