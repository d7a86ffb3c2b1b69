from datetime import date

import pytest

from thali.domain.durations import days_in, days_up_to

THURSDAY = date(2027, 1, 7)
SINCE = {
    2: ("since yesterday", "kal se khana nahi mila", "बुधवार से"),
    3: (
        *("since the day before yesterday", "परसों से", "since Tuesday morning", "5 tarikh se"),
        *("from Monday to Wednesday", "somvar se budhvar tak", "21 se 23 December tak"),
        *("from 21 Dec till 23 Dec", "since the 5th"),
    ),
    4: (
        *(
            "no lunch since Monday",
            "somvar se",
            "Somwar se khana band",
            "सोमवार से",
            "since last Monday",
        ),
        *(
            "सोमवारपासून जेवण नाही",
            "সোমবার থেকে",
            "સોમવારથી",
            "ਸੋਮਵਾਰ ਤੋਂ",
            "پیر سے",
            "somvar se aaj tak",
        ),
        *("திங்கள் முதல்", "திங்கட்கிழமையிலிருந்து", "సోమవారం నుండి", "ಸೋಮವಾರದಿಂದ", "തിങ്കളാഴ്ച മുതൽ"),
        *(
            "from Monday till today",
            "since Monday 20 children go hungry",
            "somvar se 5 bache bhukhe",
        ),
    ),
    5: ("since last week", "pichle hafte se"),
    7: ("since Thursday", "since December", "दिसंबर महीने से", "since last month"),
    16: (
        *("since 21 December", "21 दिसंबर से", "२१ दिसम्बर से", "since 21st of Dec", "since Dec 21"),
        *("since December 21, 2026", "21/12/2026 se", "since 21-12-26", "since 2026-12-21"),
        *("21/12 se", "दिनांक 21.12.2026 से", "from 21-Dec-2026", "21 डिसेंबरपासून", "21dec se"),
        *("since 21 December children get nothing", "21 december se bache bhukhe hain"),
    ),
}
NOT_SINCE = (
    *("no meal on Monday", "21 December ko nahi mila", "since 21", "since morning", "since Diwali"),
    *("since 31 February", "from 10 January", "since 21/12/2027", "since 21/12/2006"),
    *("somvar se khana nahi milega", "meals will stop from Monday", "from next Monday"),
    *("class 5 se 8 tak", "from 5th class", "from 1st to 5th standard", "since 12.30 pm"),
    *("from 6th to 8th", "kaksha 1 se 5th", "bhukh se mar rahe", "jaan se marne ki dhamki"),
)
LONG_AGO = (
    *("last year meals stopped for 10 days", "Last year, meals stopped for 10 days"),
    *("meals stopped for 10 days last year", "pichle saal 10 din khana nahi mila"),
    *("पिछले साल 10 दिन से खाना बंद था", "two years ago there was no lunch for a month"),
    *(
        "in 2024 meals stopped for 10 days",
        "2025 me 10 din band raha tha",
        "lockdown me 2 mahine band",
    ),
    "last year there was no meal from Monday to Friday",
)
NOW = (
    *("like last year no meals for 3 days", "pichle saal ki tarah 3 din khana nahi mila"),
    *(
        "last year it stopped for 10 days and now for 3 days",
        "cook left last year, no food for 3 days",
    ),
    *("rasoiya pichle saal aaya 3 din se khana nahi", "we complained last year now 3 days no food"),
    *("in 2027 meals stopped for 3 days", "last month meals stopped for 3 days", "since 3/4 days"),
    *("since last year we lost 3 days", "last year's rice ran out 3 days no food"),
)


@pytest.mark.parametrize(("text", "days"), [(text, n) for n in SINCE for text in SINCE[n]])
def test_school_days_are_counted_from_the_day_told_up_to_the_complaints_own(text, days):
    assert days_up_to(text, THURSDAY) == [days]


@pytest.mark.parametrize("text", NOT_SINCE + LONG_AGO)
def test_single_days_other_numbers_the_future_and_the_distant_past_give_no_days(text):
    assert days_up_to(text, THURSDAY) == []


@pytest.mark.parametrize("text", NOW)
def test_a_mention_of_the_past_does_not_hide_the_present(text):
    assert days_up_to(text, THURSDAY) == [3]


def test_a_count_in_another_clause_does_not_stand_in_for_a_day_that_is_told():
    text = "cook unpaid for 2 months, no meal since Monday"
    assert days_in(text, near=text.index("meal")) is None
    assert days_up_to(text, THURSDAY)[0] == 4
