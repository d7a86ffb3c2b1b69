"""Many reports of one thing make few alerts, and hide no other."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.rig import OFFICER
from thali.triage.incidents import actions
from thali_schema.cases import Action


@pytest.fixture
def report(file):
    def send(n, text="illness", kitchen="K-12", **more):
        file(f"r{n}", f"{text}: report {n}", kitchen_id=kitchen, school_name=f"School {n}", **more)

    return send


@pytest.fixture
def act_on_outbreak(rig, visitor):
    def act(action):
        [found] = visitor().api("/incidents").json()["incidents"]
        with rig.store.write() as connection:
            done = Action(action=action, seen=found["version"], note="on my way")
            actions.act(connection, OFFICER, found["id"], done)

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
