"""Which rules hear of a case, and when."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from tests.support.rig import OFFICER
from tests.support.scripted import rescore, verdict_of
from tests.support.voice import spoken
from thali.domain.places.school import School
from thali.pipeline import amend, placing
from thali.server.alerts import rules
from thali.store import feed
from thali_schema.db import tables

LAST_MONTH = datetime.now(UTC) - timedelta(days=30)
URGENT = "illness: bache ulti kar rahe hai"


def test_a_rule_hears_of_its_own_place_at_its_level_or_above(file, alerting):
    alerting.add("saran", "BR", "सारण")
    alerting.add("gaya", "Bihar", "Gaya")
    alerting.add("high", least="high")
    file("a", district="Chhapra", block=None)
    file("b", "theft")
    file("c", "hygiene")
    assert alerting.news() == [
        "high complaint.raised a critical",
        "high complaint.raised b high",
        "saran complaint.raised a critical",
    ]


def test_a_case_is_told_again_when_it_rises_but_not_for_a_repeat_or_a_detail(rig, file, alerting):
    alerting.add("all", least="high")
    file("a", "theft")
    assert alerting.news() == ["all complaint.raised a high"]
    file("a", "theft")
    file("a", "theft", teacher="absent")
    assert alerting.news() == []
    rig.send("a", messages=["illness"])
    rig.work()
    assert alerting.news() == ["all complaint.raised a critical"]


def test_more_words_on_an_ignored_case_remind_at_most_hourly(rig, file, alerting):
    alerting.add("all")
    file("a")
    alerting.news()
    heard = []
    for n in range(4):
        alerting.wait(1900)
        rig.send("a", messages=[f"illness: {n} more"])
        rig.work()
        heard.append(len(alerting.news()))
    assert heard == [0, 1, 0, 1]


def test_an_import_that_touches_up_an_old_row_pages_nobody(file, alerting):
    alerting.add("all")
    file("a", backfill=True, reported_at=LAST_MONTH)
    file("a", backfill=True, reported_at=datetime.now(UTC), status="forwarded")
    assert alerting.news() == []
    file("a", backfill=True, reported_at=datetime.now(UTC), children_ill=20)
    assert alerting.news() == ["all complaint.raised a critical"]


def test_a_label_that_raises_a_case_alerts(rig, file, alerting):
    alerting.add("all")
    file("a", "hygiene")
    rig.label("a", "critical")
    assert alerting.news() == ["all complaint.raised a critical"]


@pytest.mark.parametrize("action", ["acknowledge", "close"])
def test_a_handled_case_alerts_when_it_reopens_but_not_for_thanks(rig, file, alerting, action):
    alerting.add("all")
    file("a")
    rig.act("a", action, note="visited")
    alerting.news()
    rig.send("a", messages=["dhanyavad"])
    rig.work()
    assert alerting.news() == []
    rig.send("a", messages=["illness: five more"])
    rig.work()
    assert alerting.news() == ["all complaint.raised a critical"]
    assert alerting.receiver.events()[-1]["data"]["reopened"]


def test_silence_climbs_the_chain_until_somebody_acknowledges(rig, file, alerting, chain):
    file("a")
    assert alerting.news() == ["block complaint.raised a critical"]
    alerting.wait(590)
    rig.act("a", "note", note="a note is no answer")
    assert alerting.news() == []
    alerting.wait(11)
    assert alerting.news() == ["district complaint.unacknowledged a critical"]
    rig.act("a", "acknowledge")
    alerting.wait(3600)
    assert alerting.news() == []


def test_more_messages_do_not_set_the_clock_back(rig, file, alerting, chain):
    alerting.add("high", least="high", after=600)
    file("a", "theft")
    alerting.wait(500)
    rig.send("a", messages=["illness"])
    rig.work()
    alerting.news()
    alerting.wait(101)
    assert alerting.news() == ["high complaint.unacknowledged a critical"]


def test_a_reopened_case_climbs_the_chain_anew(rig, file, alerting, chain):
    file("a")
    alerting.wait(601)
    alerting.news()
    rig.act("a", "close", note="visited")
    alerting.news()
    rig.act("a", "reopen")
    assert alerting.news() == ["block complaint.raised a critical"]
    alerting.wait(601)
    assert alerting.news() == ["district complaint.unacknowledged a critical"]


def test_a_case_that_an_officer_lowers_is_not_escalated(rig, file, alerting, chain):
    file("a")
    alerting.news()
    rig.label("a", "medium")
    alerting.wait(3600)
    assert alerting.news() == []


@pytest.mark.parametrize(
    ("is_labelled", "heard"),
    [(False, ["district complaint.unacknowledged a critical"]), (True, [])],
)
def test_a_senders_edit_calls_off_no_escalation(rig, file, alerting, chain, is_labelled, heard):
    file("a")
    alerting.news()
    rig.send("a", text="all is well", update="always")
    rig.work()
    assert rig.case("a").level == "low"
    if is_labelled:
        rig.label("a", "low")
    alerting.wait(601)
    assert alerting.news() == heard


@pytest.mark.parametrize(
    ("place", "first"),
    [({"district": None, "block": None}, "state"), ({"block": None}, "district")],
)
def test_with_no_first_link_the_chain_begins_within_a_minute(file, alerting, chain, place, first):
    file("a", **place)
    alerting.wait(61)
    assert alerting.news() == [f"{first} complaint.unacknowledged a critical"]


def test_an_unplaced_case_goes_to_wider_rules_and_then_to_its_district(rig, file, alerting):
    alerting.add("bihar", "Bihar", "Aurangabad")
    alerting.add("maharashtra", "Maharashtra", "Aurangabad")
    alerting.add("all")
    file("a", state=None, district="Aurangabad", block=None)
    assert alerting.news() == ["all complaint.raised a critical"]
    assert alerting.receiver.events()[0]["data"]["unplaced"]
    rig.place("a", state="Bihar", district="Aurangabad")
    assert alerting.news() == ["bihar complaint.raised a critical"]


def test_a_case_that_has_moved_away_is_not_escalated_to_strangers(rig, file, alerting, chain):
    file("a")
    alerting.news()
    rig.place("a", state="Bihar", district="Gaya")
    alerting.wait(1801)
    assert alerting.news() == ["state complaint.unacknowledged a critical"]


def test_a_case_that_is_sent_back_is_told_again(rig, file, alerting, chain):
    file("a")
    alerting.news()
    rig.place("a", state="Bihar", district="Gaya")
    rig.place("a", state="Bihar", district="Saran", block="Mashrakh")
    assert alerting.news() == ["block complaint.raised a critical"]


def test_an_unscored_case_is_told_to_the_place_that_an_officer_gives_it(rig, file, alerting):
    alerting.add("saran", "Bihar", "Saran")
    rig.send("a", text=URGENT)
    alerting.wait(61)
    assert alerting.news() == []
    rig.place("a", state="Bihar", district="Saran")
    alerting.wait(61)
    assert alerting.news() == ["saran complaint.raised a"]


def test_a_count_of_ill_children_that_nobody_scores_alerts_too(rig, alerting):
    alerting.add("all")
    rig.send("scored", metadata={"children_ill": 20})
    rig.work()
    assert alerting.news() == ["all complaint.raised scored critical"]
    rig.act("scored", "acknowledge")
    rig.send("ill", metadata={"children_ill": 20})
    rig.send("well", metadata={"children_ill": 0})
    alerting.wait(61)
    assert alerting.news() == ["all complaint.raised ill"]


def test_urgent_words_that_nobody_scores_alert_after_a_minute(rig, file, alerting):
    alerting.add("all")
    rig.send("a", text=URGENT)
    rig.send("b", text="hygiene")
    alerting.wait(55)
    assert alerting.news() == []
    alerting.wait(6)
    assert alerting.news() == ["all complaint.raised a"]
    rig.work()
    assert alerting.news() == ["all complaint.raised a critical"]


def test_a_provisional_result_does_not_stop_the_minute(rig, file, alerting):
    alerting.add("all")
    rig.send("a", text=URGENT, metadata={"state": "Bihar"})
    rig.work("metadata")
    rig.let_time_pass()
    rig.work("fusion")
    assert rig.result("a")
    alerting.wait(61)
    assert alerting.news() == ["all complaint.raised a"]


@pytest.mark.parametrize("handling", ["none", "close", "label"])
def test_an_urgent_message_to_an_old_case_alerts_though_unscored(rig, file, alerting, handling):
    alerting.add("all")
    file("a", "hygiene")
    if handling == "close":
        rig.act("a", "close")
    if handling == "label":
        rig.label("a", "low")
    rig.send("a", messages=[URGENT])
    alerting.wait(61)
    assert alerting.news() == ["all complaint.raised a"]


def test_an_alert_of_theft_stands_for_no_unscored_poisoning(rig, file, alerting):
    alerting.add("all", least="high")
    file("a", "theft")
    alerting.news()
    rig.send("a", messages=[URGENT])
    alerting.wait(61)
    assert alerting.news() == ["all complaint.raised a"]


def test_an_urgent_word_that_proves_harmless_in_time_alerts_nobody(rig, file, alerting):
    alerting.add("all")
    file("a", "kisi ko ulti nahi hui")
    alerting.wait(3600)
    assert alerting.news() == []


def test_a_voice_note_that_nobody_hears_alerts_after_ten_minutes(rig, file, alerting):
    alerting.add("all")
    rig.send("heard", audio=[spoken("hygiene")])
    rig.work()
    rig.send("unheard", audio=[spoken("illness")])
    alerting.wait(590)
    assert alerting.news() == []
    alerting.wait(11)
    assert alerting.news() == ["all complaint.raised unheard"]


def test_archives_page_nobody_but_todays_imported_rows_do(rig, file, alerting):
    alerting.add("all")
    file("stated", reported_at=LAST_MONTH)
    file("dated", backfill=True, Date=f"{LAST_MONTH:%d %b %Y}")
    file("today", backfill=True, reported_at=datetime.now(UTC) - timedelta(hours=3))
    file("undated", backfill=True)
    rig.send("unscored", text=URGENT, reported_at=LAST_MONTH)
    alerting.wait(61)
    assert alerting.news() == [
        "all complaint.raised today critical",
        "all complaint.raised undated critical",
    ]


@pytest.mark.parametrize("first", ["hygiene", "illness"])
def test_grave_news_under_an_archives_id_alerts(rig, file, alerting, first):
    alerting.add("all")
    file("a", first, backfill=True, reported_at=LAST_MONTH)
    rig.send("a", messages=["illness: again today"])
    rig.work()
    assert alerting.news() == ["all complaint.raised a critical"]


def test_an_archive_that_is_imported_again_with_a_new_column_pages_nobody(rig, file, alerting):
    alerting.add("all")
    file("a", URGENT, backfill=True, reported_at=LAST_MONTH)
    rig.act("a", "acknowledge")
    with rig.store.write() as connection:
        yesterday = datetime.now(UTC) - timedelta(days=1)
        connection.execute(update(tables.complaints).values(received_at=yesterday))
    rig.send("a", backfill=True, reported_at=LAST_MONTH, metadata={"file_no": "17/B"})
    alerting.wait(61)
    assert alerting.news() == []
    rig.send("a", backfill=True, reported_at=LAST_MONTH, messages=["illness: again today"])
    rig.work()
    assert alerting.news() == ["all complaint.raised a critical"]


def test_rescoring_pages_nobody(rig, file, alerting):
    file("before-the-rule")
    alerting.add("all")
    file("a", "hygiene")
    rescore(rig, "next", lambda _: verdict_of("illness"))
    assert rig.case("a").level == "critical"
    assert alerting.news() == []


def test_a_school_list_alerts_only_for_the_recent_cases_that_it_places(rig, file, alerting):
    alerting.add("block", "Bihar", "Saran", "Mashrakh")
    file("old", block=None, school_id="10170100101", reported_at=LAST_MONTH)
    file("new", block=None, school_id="10170100101")
    rig.load_schools(School("10170100101", "PS Gandaman", "Gandaman", "Mashrakh", "Saran", "Bihar"))
    placing.place_again(rig.store)
    assert alerting.news() == ["block complaint.raised new critical"]


def test_webhooks_that_heard_of_a_case_hear_of_its_closing(rig, file, alerting, chain):
    file("a")
    file("b", "hygiene")
    alerting.news()
    rig.act("a", "close", note="visited", outcome="resolved")
    rig.act("b", "close")
    assert alerting.news() == ["block complaint.closed a critical"]
    assert alerting.receiver.events()[-1]["data"]["outcome"] == "resolved"


def test_an_alert_and_its_change_are_committed_together(rig, file, alerting, monkeypatch):
    alerting.add("all")
    file("a", "hygiene")
    monkeypatch.setattr(feed, "append", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rig.label("a", "critical")
    assert (rig.case("a").level, alerting.news()) == ("medium", [])


def test_an_erased_complaint_and_a_removed_rule_send_nothing(rig, file, alerting):
    alerting.add("kept")
    alerting.add("removed")
    file("a")
    file("b")
    amend.erase(rig.store, OFFICER, "a")
    rules.remove(rig.store, OFFICER, "removed")
    assert alerting.news() == ["kept complaint.raised b critical"]
