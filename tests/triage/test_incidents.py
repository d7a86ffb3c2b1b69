from datetime import date, timedelta

import pytest

from tests.support.rig import OFFICER, jpeg
from thali.pipeline import amend
from thali.triage import incident_rules, incidents
from thali_client import Client
from thali_schema.complaints import Label

MONDAY = date(2026, 6, 1)
STORY = "The rice smelt bad and there were worms in it"


def report(rig, complaint_id, level="high", day=0, text=None, photos=(), **fields):
    fields = {"meal_date": str(MONDAY + timedelta(day)), **fields}
    rig.send(complaint_id, text=text, photos=list(photos), metadata=fields)
    amend.label(rig.store, OFFICER, complaint_id, Label(severity=level))


@pytest.fixture
def listed(visitor):
    browser = visitor()
    headers = {"Authorization": f"Bearer {browser.key}"}
    return lambda **query: browser.get("/v1/incidents", params=query, headers=headers).json()


def test_an_outbreak_names_the_other_schools_of_its_kitchen(rig, listed):
    here = {"state": "Bihar", "district": "Gaya"}
    report(rig, "praise", "low", -90, school_id="4", kitchen_id="k-1", **here)
    report(rig, "earlier", "low", -90, school_id="3", kitchen_id="K-1", **here)
    report(rig, "long ago", "high", -9, school_id="1", kitchen_id="K-1", **here)
    report(rig, "namesake", "high", school_id="9", kitchen_id="K-1", state="Assam")
    report(rig, "a", school_id="1", kitchen_id="K-1", **here)
    report(rig, "b", "critical", 1, school_id="2", kitchen_id="K-1", **here)
    assert listed()["incidents"] == []

    report(rig, "c", day=3, school_id="3", **here)  # its kitchen is known from "earlier"
    assert listed()["incidents"] == [
        {
            "kind": "outbreak",
            "severity": "critical",
            "kitchen_id": "K-1",
            "school_ids": ["1", "2", "3", "4"],
            "reporting_school_ids": ["1", "2", "3"],
            "complaint_ids": ["a", "b", "c"],
            "reports": 3,
            "open_complaints": 3,
            "days_without_meal": None,
            "state": "Bihar",
            "districts": ["Gaya"],
            "first_day": "2026-06-01",
            "last_day": "2026-06-04",
        }
    ]
    assert listed(district="Agra")["incidents"] == []
    amend.label(rig.store, OFFICER, "a", Label(severity="medium"))
    assert listed()["incidents"] == []


def test_forwarded_copies_count_once(rig, listed):
    copies = [
        {"text": STORY, "school_id": "1"},
        {"text": f"Fwd: {STORY.upper()}!! 🙏", "school_id": "2", "photos": [jpeg()]},
        {"text": "see this", "school_id": "3", "photos": [jpeg()]},
    ]
    for n, copy in enumerate(copies):
        report(rig, f"copy {n}", "critical", kitchen_id="K", **copy)
    assert listed()["incidents"] == []
    for school in "45":  # the same few words, but from two schools
        report(rig, school, text="bad food", kitchen_id="K", school_id=school)
    [incident] = listed()["incidents"]
    assert (incident["reports"], len(incident["complaint_ids"])) == (3, 5)


def test_pages_hold_each_incident_once(rig, listed, monkeypatch):
    for week in range(4):
        for n in (0, 1):
            report(rig, f"{week}-{n}", "critical", 5 * week + 2 * n, school_id="1")
    report(rig, "hungry", day=8, school_id="2", days_without_meal="about 4")
    whole = listed()
    assert (len(whole["incidents"]), whole["earlier"]) == (5, None)
    monkeypatch.setattr(incidents, "_PAGE_CASES", 2)
    pages = [listed()]
    while pages[-1]["earlier"]:
        pages.append(listed(until=pages[-1]["earlier"]))
    assert len(pages) > 2
    paged = [incident for page in pages for incident in page["incidents"]]
    assert sorted(paged, key=str) == sorted(whole["incidents"], key=str)


def test_the_client_lists_incidents(service, district):
    with Client(service.url, service.key) as client:
        fields = {"district": district, "school_id": district, "days_without_meal": 3}
        sent = client.submit(metadata=fields, wait=120)
        [incident] = client.incidents(district=district)
    assert (incident.kind, incident.complaint_ids) == ("no_meals", [sent.id])


@pytest.mark.parametrize(
    ("reports", "flagged"),
    [
        pytest.param([(2, 3)], [3], id="three running, in one report"),
        pytest.param([(0, 1), (1, 1), (2, 1)], [3], id="three running, a report a day"),
        pytest.param([(4, 1), (5, 1), (7, 1)], [3], id="a Sunday breaks no run"),
        pytest.param([(29, 2), (30, 1)], [3], id="a run crosses into the next month"),
        pytest.param([(1, 2), (1, 2), (1, 2), (0, 1)], [], id="the same two days, often told"),
        pytest.param([(1, 2), (9, 2), (20, 1)], [5], id="five in a month"),
        pytest.param([(1, 2), (9, 2)], [], id="four in a month"),
        pytest.param([(1, 2), (9, 2), (35, 1)], [], id="five in two months"),
    ],
)
def test_a_school_is_flagged_at_the_threshold_of_the_rules(reports, flagged):
    cases = [
        incident_rules.Missed(MONDAY + timedelta(day), key, "school", days, None, None)
        for key, (day, days) in enumerate(reports)
    ]
    assert [found.days_without_meal for found in incident_rules.no_meals(cases)] == flagged
