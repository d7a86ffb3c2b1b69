"""Many reports of one thing make few alerts, and hide no other."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from tests.support.rig import OFFICER
from thali.pipeline import amend
from thali.store.alerts import Delivery
from thali.triage.incidents import actions
from thali_schema.cases import Action
from thali_schema.db import tables


@pytest.fixture
def report(file):
    def send(n, text="illness", kitchen="K-12", **more):
        file(f"r{n}", f"{text}: report {n}", kitchen_id=kitchen, school_name=f"School {n}", **more)

    return send


@pytest.fixture
def act_on_outbreak(rig, visitor):
    def act(action, shown=None):
        [found] = visitor().api("/incidents").json()["incidents"]
        with rig.store.write() as connection:
            done = Action(action=action, seen=found["version"], note="on my way")
            actions.act(connection, OFFICER, found["id"], done, shown)

    return act


def test_fifty_reports_of_one_outbreak_make_two_alerts(report, alerting, visitor):
    alerting.add("all")
    heard = []
    for n in range(50):
        report(n)
        heard += alerting.news()
    assert heard == ["all complaint.raised r0 critical", "all incident.raised critical"]
    [entry] = visitor().api("/complaints/r49/actions").json()["actions"]
    assert (entry["action"], entry["detail"]) == ("alert_grouped", "all")


def test_an_outbreak_stands_for_no_report_of_another_kitchen(report, alerting):
    alerting.add("all")
    report(0)
    report(1)
    alerting.news()
    report(2, kitchen="K-13")
    assert alerting.news() == ["all complaint.raised r2 critical"]


def test_an_outbreak_that_turns_critical_is_told_again(report, alerting):
    alerting.add("all", least="high")
    for n in range(3):
        report(n, "spoiled")
    assert "all incident.raised high" in alerting.news()
    report(3)
    assert [line for line in alerting.news() if line.endswith("critical")]


def test_each_district_of_an_outbreak_is_told_of_its_own_share(report, alerting):
    alerting.add("saran", "Bihar", "Saran")
    alerting.add("siwan", "Bihar", "Siwan")
    report(0)
    report(1)
    alerting.news()
    report(2, district="Siwan", block=None)
    assert alerting.news() == ["siwan incident.raised critical"]
    place = alerting.receiver.events("/siwan")[0]["data"]["place"]
    assert (place["district"], place["school_name"]) == ("Siwan", "School 2")


def test_an_ignored_outbreak_escalates_once_and_reminds_as_it_grows(report, alerting, chain):
    for n in range(5):
        report(n)
    alerting.news()
    alerting.wait(601)
    assert alerting.news() == ["district incident.unacknowledged critical"]
    alerting.wait(3600)
    assert alerting.news() == ["state incident.unacknowledged critical"]
    report(5)
    assert alerting.news() == ["block incident.raised critical"]


def test_acknowledging_an_outbreak_ends_its_chain_until_another_report(
    report, alerting, chain, act_on_outbreak
):
    report(0)
    report(1)
    alerting.news()
    act_on_outbreak("acknowledge")
    alerting.wait(3600)
    assert alerting.news() == []
    report(2)
    assert alerting.news() == ["block incident.raised critical"]
    alerting.wait(601)
    assert alerting.news() == ["district incident.unacknowledged critical"]


def test_an_archived_outbreak_pages_nobody(report, alerting):
    alerting.add("all")
    then = datetime.now(UTC) - timedelta(days=30)
    for n in range(3):
        report(n, reported_at=then, meal_date=f"{then:%Y-%m-%d}")
    assert alerting.news() == []


def test_missed_meals_stand_for_no_poisoning(file, alerting):
    alerting.add("all", least="high")
    file("a", "no_meals 4: no meal for 4 days", school_id="10170100101")
    assert "all incident.raised high" in alerting.news()
    file("b", "illness", school_id="10170100101")
    assert alerting.news() == ["all complaint.raised b critical"]


def test_reports_are_told_themselves_if_their_outbreaks_alert_never_arrives(rig, report, alerting):
    alerting.add("all")
    alerting.receiver.status = 503
    report(0)
    report(1)
    alerting.deliver()
    with rig.store.write() as connection:
        given_up = update(tables.alerts).values(due_at=None, outcome=Delivery.FAILED)
        connection.execute(given_up.where(tables.alerts.c.incident_key.is_not(None)))
    alerting.receiver.status = 204
    alerting.wait(300)
    assert alerting.news() == [f"all complaint.raised r{n} critical" for n in range(2)]


def test_a_copy_is_told_itself_if_its_original_is_erased_undelivered(rig, file, alerting):
    alerting.add("all")
    alerting.receiver.status = 503
    for name in "ab":
        file(name, school_id="10170100101")
    alerting.deliver()
    amend.erase(rig.store, OFFICER, "a")
    alerting.receiver.status = 204
    alerting.wait(300)
    assert alerting.news() == ["all complaint.raised b critical"]


def test_a_report_stands_for_its_copies_for_an_hour(file, alerting):
    alerting.add("all")
    for name in "abc":
        file(name, school_id="10170100101")
    assert alerting.news() == ["all complaint.raised a critical"]
    alerting.wait(3601)
    file("d", school_id="10170100101")
    assert alerting.news() == ["all complaint.raised d critical"]


def test_an_outbreak_during_an_outage_is_one_message_after_it(report, alerting):
    alerting.add("all")
    alerting.receiver.status = 503
    for n in range(6):
        report(n)
        alerting.deliver()
    alerting.receiver.status = 204
    alerting.wait(300)
    assert alerting.news() == ["all incident.raised critical"]


def test_yesterdays_escalation_stands_for_no_poisoning_of_today(report, alerting, chain):
    report(0)
    report(1)
    alerting.wait(1801)
    alerting.news()
    alerting.wait(86_400)
    for n in range(2, 5):
        report(n)
    alerting.news()
    alerting.wait(601)
    assert alerting.news() == ["district incident.unacknowledged critical"]


def test_a_report_that_an_acknowledgement_left_out_still_escalates(
    report, alerting, chain, act_on_outbreak
):
    report(0)
    report(1)
    alerting.wait(601)
    alerting.news()
    report(2)
    act_on_outbreak("acknowledge", shown=2)
    alerting.news()
    alerting.wait(1201)
    assert alerting.news() == ["state complaint.unacknowledged r0 critical"]
