import re

import pytest
from sqlalchemy import select

from tests.support.rig import OFFICER
from thali.pipeline import amend
from thali.server.console import incidents
from thali.triage.incidents import listing
from thali_client import Client
from thali_client.errors import Conflict
from thali_schema.db import tables

GAYA, SARAN = ({"state": "Bihar", "district": name} for name in ("Gaya", "Saran"))


@pytest.fixture
def outbreak(report, listed):
    def raise_at(kitchen, day=0, **place):
        for n in "ab":
            name = f"{kitchen}{n}{day or ''}"
            report(name, "critical", day, school_id=f"{kitchen}{n}", kitchen_id=kitchen, **place)
        return next(each for each in listed() if name in each["complaint_ids"])

    return raise_at


def act(officer, incident, action, **more):
    body = {"action": action, "seen": incident["version"], **more}
    return officer.api(f"/incidents/{incident['id']}/actions", body)


def now(officer, incident):
    return officer.api(f"/incidents/{incident['id']}").json()


def notes(officer, incident):
    trail = officer.api(f"/incidents/{incident['id']}/actions").json()["actions"]
    return [entry["note"] for entry in trail if entry["action"] != "return"]


def banner(officer):
    return re.findall(r'class="alert \w+" href="/incidents/(\w+)"', officer.get("/").text)


def test_an_incident_is_acknowledged_and_closed_with_its_complaints(rig, outbreak, officer):
    taken = act(officer, outbreak("K"), "acknowledge").json()
    assert (taken["progress"], taken["owner"]) == ("acknowledged", "review")
    assert [rig.case(name).owner for name in ("Ka", "Kb")] == ["review"] * 2
    assert act(officer, taken, "close").status_code == 422
    for _ in range(2):
        act(officer, taken, "note", note="sample sent")
    for _ in range(2):
        closed = act(officer, taken, "close", note="sealed", outcome="resolved").json()
    assert (closed["progress"], closed["outcome"]) == ("closed", "resolved")
    assert (closed["open_complaints"], notes(officer, closed)) == (
        0,
        [None, "sample sent", "sealed"],
    )
    assert [rig.case(name).outcome for name in ("Ka", "Kb")] == ["resolved"] * 2
    assert "sealed" in officer.get("/complaints/Ka").text
    assert act(officer, closed, "reopen").json()["progress"] == "new"
    assert banner(officer) == [closed["id"]]


@pytest.mark.parametrize("news", ["report", "edit"])
def test_a_stale_page_closes_no_news(rig, report, outbreak, officer, news):
    seen = outbreak("K")
    if news == "report":
        report("third", "critical", school_id="3", kitchen_id="K")
    else:
        rig.edit("Ka", text="One child has died")
    refused = officer.submit(f"/incidents/{seen['id']}", "close", seen=seen["version"], note="done")
    assert (refused.status_code, "done</textarea>" in refused.text) == (409, True)
    assert rig.case("Kb").progress == "new"


def test_open_incidents_come_first_and_a_new_report_reopens_one(
    rig, report, outbreak, officer, listed
):
    older, other = outbreak("A", -60), outbreak("B", -30)
    act(officer, older, "close", note="sealed")
    for n in range(13):
        outbreak(f"K{n}")
        for name in "ab":  # closing its last complaint closes an incident too
            rig.act(f"K{n}{name}", "close", note="visited")
    assert banner(officer) == [other["id"]] == [each["id"] for each in listed(progress="new")]
    assert listed()[0]["id"] == other["id"]

    report("late", "high", -59, school_id="3", kitchen_id="A")
    assert banner(officer) == [older["id"], other["id"]]
    assert (listed()[0]["id"], listed()[0]["reopened"]) == (older["id"], True)
    for page in ("/incidents", f"/incidents/{older['id']}"):
        assert (
            re.search(r'class="card" href="/complaints/(\w+)', officer.get(page).text)[1] == "late"
        )
    assert "Next page" in officer.get("/incidents").text


def test_new_evidence_in_a_closed_complaint_reopens_its_incident(rig, outbreak, officer):
    closed = act(officer, outbreak("K"), "close", note="sealed").json()
    rig.send("Ka", metadata={"children_ill": 45})
    assert (now(officer, closed)["progress"], now(officer, closed)["reopened"]) == ("new", True)
    assert "Came back with new evidence" in officer.get(f"/incidents/{closed['id']}").text


def test_its_page_shows_the_gravest_first_and_closes_no_critical_that_it_left_out(
    rig, report, listed, officer, monkeypatch
):
    monkeypatch.setattr(incidents, "_COMPLAINTS_SHOWN", 2)
    for name, level in (("left", "critical"), ("a", "critical"), ("b", "critical"), ("c", "high")):
        report(name, level, school_id=name, kitchen_id="K")
    path = f"/incidents/{listed()[0]['id']}"
    assert re.findall(r'class="card" href="/complaints/(\w+)', officer.get(path).text) == ["b", "a"]
    officer.submit(path, "close", note="cleaned")
    assert officer.queue() == {"critical": ["left"]}


def test_an_outbreak_across_a_border_shows_to_both_without_the_others_complaints(
    rig, report, visitor, listed, officer
):
    report("in gaya", "critical", text="Asha is ill", school_id="111", kitchen_id="K-12", **GAYA)
    report("in saran", "critical", text="Ravi is ill", school_id="222", kitchen_id="K12", **SARAN)
    gaya, saran, agra = visitor(**GAYA), visitor(**SARAN), visitor(district="Agra")
    [hers], [his] = listed(gaya), listed(saran)
    assert hers["id"] == his["id"] and len(listed()) == 1
    assert (hers["complaint_ids"], hers["school_ids"]) == (["in gaya"], ["111"])
    assert (hers["reports"], hers["complaints_elsewhere"]) == (2, 1)
    assert listed(agra) == [] and act(agra, hers, "note", note="x").status_code == 404
    assert listed(gaya, district="Saran") == []

    act(officer, listed()[0], "note", note="from the state")
    act(saran, his, "close", note="Ravi is home")
    assert [now(who, hers)["progress"] for who in (gaya, saran, officer)] == [
        "new",
        "closed",
        "new",
    ]
    assert rig.case("in gaya").progress == "new"
    assert notes(gaya, hers) == ["from the state"]
    assert notes(saran, hers) == notes(officer, hers) == ["from the state", "Ravi is home"]
    for path in ("/", "/incidents", f"/incidents/{hers['id']}", "/complaints/in gaya"):
        page = gaya.get(path).text
        assert "kitchen K-12" in page and not re.search(r"Ravi|[Ss]aran|\b222\b", page)
    assert act(gaya, hers, "acknowledge").status_code == 200

    report("more", "critical", school_id="333", kitchen_id="K-12", **GAYA)
    assert [now(who, hers)["reopened"] for who in (gaya, saran)] == [True, True]


def test_two_incidents_that_turn_out_to_be_one_keep_their_ids_and_notes(
    report, outbreak, officer, listed
):
    first, second = outbreak("K"), outbreak("K", 4)
    act(officer, first, "close", note="sealed")
    act(officer, second, "note", note="again?")
    report("between", "high", 2, school_id="3", kitchen_id="K")
    [merged] = listed()
    assert (merged["id"], merged["reports"], merged["progress"]) == (first["id"], 5, "new")
    assert now(officer, second) == merged
    assert notes(officer, merged) == ["sealed", "again?"]
    assert act(officer, second, "close", note="all well").status_code == 409


def test_an_incident_with_notes_outlasts_its_rule_but_not_its_complaints(
    rig, outbreak, officer, listed
):
    incident = outbreak("zanzibar")
    act(officer, incident, "note", note="spoke to Zanzibar")
    rig.act("zanzibara", "close", note="a test", outcome="not_a_complaint")
    assert [each["complaint_ids"] for each in listed()] == [["zanzibarb"]]
    for name in "ab":
        amend.erase(rig.store, OFFICER, f"zanzibar{name}")
    assert officer.api(f"/incidents/{incident['id']}").status_code == 404
    with rig.store.read() as connection:
        names = [name for name in tables.metadata.tables if name.startswith("incident")]
        left = [connection.execute(select(tables.metadata.tables[name])).all() for name in names]
    assert left == [[]] * 4


def test_pages_hold_each_incident_once(report, outbreak, officer, listed, monkeypatch):
    for week in range(4):
        outbreak("K", 5 * week)
    report("hungry", day=8, school_id="2", days_without_meal="about 4")
    whole = listed()
    monkeypatch.setattr(listing, "_PAGE_INCIDENTS", 2)
    pages = [officer.api("/incidents").json()]
    while pages[-1]["earlier"]:
        pages.append(officer.api("/incidents", until=pages[-1]["earlier"]).json())
    assert (len(whole), len(pages)) == (5, 3)
    paged = [incident for page in pages for incident in page["incidents"]]
    assert sorted(paged, key=str) == sorted(whole, key=str)


def test_the_client_works_a_case_and_its_incident(service, district):
    with Client(service.url, service.key) as client:
        fields = {"district": district, "school_id": district, "days_without_meal": 3}
        sent = client.submit(metadata=fields, wait=120)
        [complaint] = client.complaints(district=district, progress="new", overdue=False)
        taken = client.act(sent.id, "acknowledge", seen=complaint.case.version, note="on my way")
        with pytest.raises(Conflict):
            client.label(sent.id, "low", seen=complaint.case.version)
        for incident in client.incidents(district=district):
            client.act_on_incident(incident.id, "close", seen=incident.version, outcome="resolved")
        assert (taken.case.progress, client.get(sent.id).case.progress) == (
            "acknowledged",
            "closed",
        )
        assert [entry.note for entry in client.actions(sent.id)] == ["on my way", None]
        assert [entry.detail for entry in client.incident_actions(incident.id)] == ["resolved"]
        assert client.incident(incident.id).complaint_ids == [sent.id]
