"""What WhatsApp delivers, and what she is told."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.channels import PHONE, message, signed
from tests.support.rig import OFFICER, jpeg
from tests.support.visitor import Visitor
from tests.support.voice import spoken
from thali.channels.whatsapp import receiving
from thali.channels.whatsapp.wording import CATALOGUE
from thali.domain.errors import SetupError
from thali.fusion.languages import TAUGHT_SCRIPTS
from thali.pipeline import amend
from thali.settings import Settings
from thali_schema import limits
from thali_schema.db import tables

URL, HOUR = "/v1/channels/whatsapp", 3600
SCHOOL, ILL = "Primary School Gandaman, Mashrakh, Saran", "बीस बच्चे खाना खाकर उल्टी कर रहे हैं"


def test_channels_are_off_until_they_are_set_up_whole(new_rig, monkeypatch):
    with new_rig() as rig:
        web = Visitor(rig)
        calls = web.get(URL), web.post(URL, **signed(secret="")), web.post("/v1/channels/kobo")
    assert [each.status_code for each in calls] == [404] * 3
    monkeypatch.setenv("THALI_WHATSAPP_APP_SECRET", "secret")
    with pytest.raises(SetupError, match="VERIFY_TOKEN and THALI_WHATSAPP_ACCESS_TOKEN"):
        Settings.from_environment()


def test_only_meta_is_heard(line):
    query = {"hub.mode": "subscribe", "hub.challenge": "0042", "hub.verify_token": "verify"}
    assert line.web.get(URL, params=query).text == "0042"
    assert line.web.get(URL, params=query | {"hub.verify_token": "ग"}).status_code == 403
    right = signed(message(ILL))
    for wrong in (
        signed(message(ILL), secret="other"),
        right | {"headers": {}},
        right | {"content": right["content"] + b" "},
    ):
        assert line.web.post(URL, **wrong).status_code == 401
    assert line.complaints == []


def test_each_person_of_a_batch_has_one_complaint_for_each_sitting(line):
    hidden = {"phone": None, "from_user_id": "IN.123"}
    batch = [message("second"), message("first", 60), message("old", 30 * HOUR)]
    batch += [message("hers", **hidden), message("hers too", **hidden)]
    line.post(*batch)
    line.post(*batch)
    said = [[each.text for each in found.messages] for found in line.complaints]
    assert said == [["old"], ["first", "second"], ["hers", "hers too"]]
    line.work(2)
    sent = {(each.get("to"), each.get("recipient")) for each in line.remote.sent}
    assert (sent, len(line.remote.sent)) == ({(PHONE, None), (None, "IN.123")}, 2)


def test_racing_requests_make_one_complaint(line):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(line.post, [message(f"message {n}") for n in range(3)] * 2))
    assert [len(each.messages) for each in line.complaints] == [3]


def test_every_kind_of_message_leaves_a_trace_and_a_bad_one_loses_no_other(line):
    pressed = {"type": "button_reply", "button_reply": {"id": "1", "title": "pressed"}}
    kinds = [
        {"type": "text", "text": ["odd"], "timestamp": "soon"},
        {"type": "interactive", "interactive": pressed},
        {"type": "location", "location": {"latitude": 26.1, "longitude": 84.8, "name": "here"}},
        {"type": "reaction", "reaction": {"emoji": "🤮"}},
        {"type": "unsupported", "errors": [{"code": 131051}]},
        {"type": "edit", "edit": {"message": {"type": "text", "text": {"body": "nul\0"}}}},
        line.remote.media("document", jpeg(), mime_type="image/jpeg", caption="scan"),
        line.remote.media("document", b"%PDF", mime_type="application/pdf"),
        line.remote.media("video", spoken(ILL)),
    ]
    line.post(*(message(each, 20 - n) for n, each in enumerate(kinds)), 7, statuses=[{}, 1])
    line.work()
    line.rig.work("audio")
    line.work()
    [found] = line.complaints
    assert [each.text for each in found.messages] == ["pressed", "here", "🤮", "nul\ufffd", "scan"]
    assert sorted(bool(each.error) for each in found.photos) == [False, *[True] * 4]
    assert (found.audio[0].transcript, found.metadata["latitude"]) == (ILL, 26.1)
    assert CATALOGUE["hi"]["unread"] in line.remote.replies[0]


def test_a_message_that_cannot_be_stored_is_asked_for_again(line, monkeypatch):
    batch, real = [message(ILL, 9, "911111"), message("namaste")], receiving.her_school.update

    def failing(store, wake, connection, chat, row):
        assert chat.phone == PHONE
        real(store, wake, connection, chat, row)

    with monkeypatch.context() as patch:
        patch.setattr(receiving.her_school, "update", failing)
        assert line.web.post(URL, **signed(*batch)).status_code == 503
    line.post(*batch)
    assert [[each.text for each in c.messages] for c in line.complaints] == [["namaste"], [ILL]]


def test_what_a_complaint_cannot_hold_starts_another_at_the_same_school(line, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGES", 2)
    line.post(message(SCHOOL, 9), message("two", 8), message(ILL, 7))
    line.post(*(message(line.remote.media("image", jpeg())) for _ in range(limits.PHOTOS + 1)))
    found = [(len(c.messages), len(c.photos), c.place.district) for c in line.complaints]
    assert found == [(2, 0, "Saran"), (1, 10, "Saran"), (0, 1, "Saran")]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (ILL, "hi"),
        ("khana kharab hai", "hi-Latn"),
        ("The food is bad", "en"),
        ("जेवण खराब आहे", "mr"),
    ],
)
def test_she_is_asked_for_the_school_once_in_her_language(line, text, language):
    line.post(message(text, 5))
    line.work(2)
    line.post(message(SCHOOL))
    line.work(2)
    [found], [reply] = line.complaints, line.remote.replies
    assert found.id in reply
    assert CATALOGUE[language]["ask"] in reply
    assert (found.place.district, len(found.messages)) == ("Saran", 2)


def test_every_taught_script_has_every_sentence():
    assert {own["script"] for own in CATALOGUE.values()} == TAUGHT_SCRIPTS
    for own in CATALOGUE.values():
        assert "{number}" in own["received"] and "{number}" in own["closed"]
        assert "{school}" in own["school"] and own["ask"] and own["unread"]


def test_her_school_is_remembered_until_she_names_another(line):
    line.post(message(SCHOOL, 72 * HOUR), message(ILL, 60))
    line.work()
    assert [each.place.district for each in line.complaints] == ["Saran", "Saran"]
    assert "Gandaman" in line.remote.replies[0]
    line.post(message(line.remote.media("audio", spoken("मध्य विद्यालय बेला जिला गया"))))
    line.work(2)
    line.rig.work("audio")
    line.work()
    assert [each.place.district for each in line.complaints] == ["Saran", "Gaya"]


def test_she_hears_of_the_closing_and_her_thanks_reopen_nothing(line):
    line.post(message("dal me keede the", 60), message("dal me keede the", 25 * HOUR, "911111"))
    line.rig.work()
    line.work(2)
    for each in line.complaints:
        line.rig.act(each.id, "close", note="the cook was warned")
    line.work(3)
    hers = line.complaints[1].id
    assert line.remote.replies[1:] == [CATALOGUE["hi-Latn"]["closed"].format(number=hers)]
    thanks = "dhanyavad", line.remote.media("audio", spoken("धन्यवाद")), {"type": "sticker"}
    for each in thanks:
        line.post(message(each))
        for _ in range(2):
            line.rig.work()
            assert line.rig.case(hers).progress == "closed"
            line.work()
    line.post(message(line.remote.media("audio", spoken(ILL))))
    line.work()
    line.rig.work()
    assert (line.rig.case(hers).progress, len(line.remote.sent)) == ("new", 2)
    line.rig.act(hers, "close", note="all are well")
    line.work(3)
    assert len(line.remote.sent) == 3


def test_her_number_is_for_reviewers_and_goes_with_the_complaint(line, caplog):
    caplog.set_level("INFO", "thali")
    first = [message(SCHOOL, 9), message(line.remote.media("image", jpeg()))]
    line.post(*first)
    path = f"/complaints/{(found := line.complaints[0]).id}/contact"

    def asked(*key):
        return Visitor(line.rig).sign_in(*key).api(path)

    assert asked("review", None, "Saran").json()["phone"] == f"+{PHONE}"
    assert [asked("read").status_code, asked("review", None, "Gaya").status_code] == [403, 404]
    pages = [
        Visitor(line.rig).sign_in(role).get(f"/complaints/{found.id}")
        for role in ("review", "read")
    ]
    assert [(page.status_code, PHONE in page.text) for page in pages] == [(200, True), (200, False)]

    def holding():
        return [t.name for t in tables.metadata.sorted_tables if PHONE in str(line.rows(t))]

    assert (holding(), PHONE in caplog.text) == (["chats"], False)
    amend.erase(line.rig.store, OFFICER, found.id)
    line.post(*first)
    line.work()
    assert (holding(), line.complaints, line.remote.asked) == ([], [], [])
    line.post(message(ILL))
    assert [each.place.district for each in line.complaints] == [None]


def test_a_poisoning_is_not_stored_last_in_a_long_batch(line):
    line.post(message("dal patli thi", 9, "911111"), message(SCHOOL, 5), message(ILL))
    said = [[each.text for each in found.messages] for found in line.complaints]
    assert said == [[SCHOOL, ILL], ["dal patli thi"]]


def test_a_remark_about_the_school_leaves_a_closed_case_closed_and_in_its_district(line):
    line.post(message("dal me keede the", 9), message(SCHOOL, 5))
    line.rig.work()
    line.rig.act(own := line.complaints[0].id, "close")
    line.post(message("dhanyavad sir, school sudhar gaya"))
    line.rig.work()
    assert (line.rig.case(own).progress, line.complaints[0].place.district) == ("closed", "Saran")


def test_the_log_gives_metas_code_for_a_reply_that_failed(line, caplog):
    failed = {"status": "failed", "errors": [{"code": 131042, "title": PHONE}]}
    line.post(statuses=[failed | {"biz_opaque_callback_data": "WA-1 NUMBER"}])
    assert caplog.records[-1].facts == {"complaint_id": "WA-1", "meta_error": "131042"}
