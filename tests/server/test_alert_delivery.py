"""What alerts say, and how they get through."""

import logging
from itertools import accumulate

import pytest
from sqlalchemy import update
from standardwebhooks import Webhook

from tests.support.alerts import CONSOLE, Mailbox, Receiver
from tests.support.commands import free_port
from tests.support.rig import OFFICER
from tests.support.scripted import script
from thali.domain.errors import BadInput, Conflict, NotFound, OutOfScope
from thali.server.alerts import destinations, dispatcher, rules
from thali.store import alert_rules
from thali.store.dialects import now
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali_schema.db import tables
from thali_schema.words import Role

PLACE = {"state": "Bihar", "district": "Saran", "school_name": "PS Gandaman"}


@pytest.fixture
def file(rig):
    script(rig)

    def send(complaint_id="a", backfill=False, **fields):
        text = f"illness: Munni of {complaint_id} fainted"
        rig.send(complaint_id, backfill=backfill, text=text, metadata=PLACE | fields)
        rig.work()

    return send


@pytest.fixture
def mailbox():
    with Mailbox() as server:
        yield server


def test_a_webhook_is_signed_and_has_none_of_the_complaints_words(file, alerting, visitor):
    rule = alerting.add("all")
    file("a:1")
    alerting.deliver()
    [call] = alerting.receiver.calls
    event = Webhook(rule.secret).verify(call.body, call.headers)
    assert (event["type"], event["data"]["violations"]) == ("complaint.raised", ["illness"])
    assert event["data"]["place"].items() >= PLACE.items()
    assert b"Munni" not in call.body
    assert "Munni" in visitor().get(event["data"]["url"].removeprefix(CONSOLE)).text


@pytest.mark.parametrize(
    ("language", "subject"), [("en", "Critical: Illness"), ("hi", "अति गंभीर: बीमारी")]
)
def test_a_mail_gives_level_violation_school_and_link(file, alerting, mailbox, language, subject):
    alerting.add("mail", url=mailbox.url, language=language)
    file()
    alerting.deliver()
    [mail] = mailbox.mails
    assert mail.subject == subject
    assert mail.text.split() == f"PS Gandaman, Saran, Bihar {CONSOLE}/complaints/a".split()


def test_a_schools_name_is_no_markup_and_no_header(file, alerting, mailbox):
    alerting.add("mail", url=mailbox.url)
    file(school_name="<a href=x>PS</a>\r\nBcc: other@example.org")
    alerting.deliver()
    [mail] = mailbox.mails
    assert "<a href" not in mail.html
    assert "<a href=x>PS</a> Bcc: other@example.org, Saran" in mail.text


def test_a_person_gets_a_flood_in_few_mails_and_a_live_alert_still_at_once(file, alerting, mailbox):
    alerting.add("mail", url=mailbox.url)
    for n in range(12):
        file(f"row{n}", backfill=True, school_name=None)
        alerting.deliver()
    assert len(mailbox.mails) == 5
    file("live")
    alerting.deliver()
    assert "/complaints/live" in mailbox.mails[5].text
    alerting.wait(61)
    alerting.deliver()
    [digest] = mailbox.mails[6:]
    assert digest.subject.startswith("7 alerts")
    assert "2 more are in the queue" in digest.text


@pytest.mark.parametrize("answer", [500, 404, 302])
def test_an_outage_of_a_day_is_outlasted_under_one_id(file, alerting, visitor, answer):
    alerting.add("all")
    receiver, admin = alerting.receiver, visitor("admin")
    receiver.status = answer
    file()
    for seconds in (0, 0, 1.5, 86_400):
        alerting.wait(seconds)
        alerting.deliver()
    assert 3 <= len(receiver.calls) <= 4  # the first second may pass by itself
    assert f"the receiver answered {answer}" in admin.api("/status").text
    assert admin.api("/complaints/a/actions").json()["actions"][0]["action"] == "alert_failed"
    receiver.status = 200
    alerting.wait(300)
    assert alerting.news() == ["all complaint.raised a critical"]
    assert len({(c.path, c.headers["webhook-id"]) for c in receiver.calls}) == 1
    assert "alert rule" not in admin.api("/status").text
    assert admin.api("/complaints/a/actions").json()["actions"][0]["action"] == "alert"


def test_retries_are_minutes_apart_for_a_day_and_last_for_days():
    pauses = list(map(dispatcher.back_off, range(dispatcher.ATTEMPTS)))
    moments = list(accumulate(pauses))
    assert max(p for p, at in zip(pauses, moments, strict=True) if at < 25 * 3600) == 300
    assert moments[-1] > 6.5 * 86_400


def test_a_receiver_that_is_back_gets_all_that_waited(file, alerting):
    alerting.add("all")
    alerting.receiver.status = 503
    file("a", school_name=None)
    for _ in range(8):
        alerting.wait(300)
        alerting.deliver()
    alerting.receiver.status = 200
    file("b", school_name=None)
    assert len(alerting.news()) == 2


def test_a_hanging_receiver_holds_up_no_other_rule_no_scoring_and_no_officer(rig, file, alerting):
    with Receiver() as slow:
        slow.awake.clear()
        alerting.add("slow", url=slow.url)
        file("a", school_name=None)
        [hanging] = alerting.dispatcher.start_due()
        alerting.add("quick")
        file("b", school_name=None)
        rig.act("a", "acknowledge")
        assert alerting.news() == ["quick complaint.raised b critical"]
        assert hanging.is_alive()
        slow.awake.set()
        hanging.join()
        alerting.deliver()
        assert len(slow.events()) == 2


def test_another_process_takes_over_from_a_dead_one(rig, file, alerting):
    alerting.add("all")
    file()
    with rig.store.write() as connection:
        assert alert_rules.BACKLOG.claim(connection, 1, 600)
    assert alerting.news() == []
    with rig.store.write() as connection:
        connection.execute(update(tables.alert_rules).values(leased_until=now(-1)))
    assert alerting.news() == ["all complaint.raised a critical"]


@pytest.mark.parametrize(
    "address",
    [
        "http://user:hunter2@127.0.0.1:{}/hunter2?token=hunter2",
        "mailto://user:hunter2@127.0.0.1:{}?to=dm@example.org&from=thali@example.org",
        "json://user:hunter2@127.0.0.1:{}/hunter2",
    ],
)
def test_an_addresss_secret_is_neither_shown_nor_logged(
    rig, file, alerting, visitor, caplog, address
):
    caplog.set_level(logging.DEBUG)
    rule = alerting.add("down", url=address.format(free_port()))
    file()
    alerting.deliver()
    status = visitor("admin").api("/status").text
    assert "cannot be reached" in status
    seen = caplog.text, status, destinations.shown(rule.url), repr(rules.listed(rig.store, OFFICER))
    assert "hunter2" not in "".join(seen)


@pytest.mark.parametrize(
    "url", ["dm@example.org", "htp://host/hunter2", "http://", "http://h:99999", "tgram://hunter2"]
)
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(BadInput) as refusal:
        destinations.check(url)
    assert "hunter2" not in str(refusal.value)


def test_an_admin_has_only_the_rules_of_her_own_place(rig, alerting):
    hers = Caller("saran", Role.ADMIN, Scope("Bihar", "Saran"))
    alerting.add("state", "Bihar")
    rule, _ = rules.add(rig.store, hers, rules.Wanted("own", alerting.receiver.url))
    assert rule.scope == hers.scope
    assert [rule.name for rule, _ in rules.listed(rig.store, hers)] == ["own"]
    with pytest.raises(OutOfScope):
        rules.add(rig.store, hers, rules.Wanted("gaya", rule.url, place=Scope("Bihar", "Gaya")))
    with pytest.raises(NotFound):
        rules.remove(rig.store, hers, "state")
    with pytest.raises(Conflict):
        alerting.add("own")
