import csv
import html
import io
import re
from datetime import datetime, timedelta

from sqlalchemy import select

from tests.support.rig import OFFICER
from thali.domain.days import INDIA
from thali.pipeline import amend
from thali.server.console import export
from thali.triage import officer_queue
from thali_schema.complaints import Edit, Label
from thali_schema.db import tables


def label(rig, complaint_id, severity):
    amend.label(rig.store, OFFICER, complaint_id, Label(severity=severity))


def exported(officer, query=""):
    rows = csv.DictReader(io.StringIO(officer.get(f"/export.csv?{query}").content.decode()[1:]))
    return [row["id"] for row in rows]


def test_the_queue_is_by_level_then_age_and_hides_no_urgent_or_unscored_one(
    rig, visitor, monkeypatch
):
    ill = [f"ill-{n}" for n in range(43)]
    for complaint_id in ill:
        rig.send(complaint_id, metadata={"children_ill": 3})
    rig.send("hungry", metadata={"days_without_meal": 4, "district": "Gaya"})
    rig.send("bare", metadata={"school_id": "7"})
    rig.send("mistake", metadata={"children_ill": 3})
    rig.work()
    rig.send("waiting", text="the children were taken to hospital")
    label(rig, "mistake", "low")
    officer, today = visitor(), datetime.now(INDIA).date()

    rest = {"urgent": ["waiting"], "high": ["hungry"], "unscored": ["bare"], "low": ["mistake"]}
    assert list(officer.queue().items()) == [("critical", ill[:6]), *rest.items()]
    assert officer.queue("band=0") == {"critical": ill[:40]}
    onward = re.findall(r'class="more" href="/\?([^"]+)"', officer.get("/?band=0").text)[0]
    assert officer.queue(html.unescape(onward)) == {"critical": ill[40:]}
    assert officer.queue("district=GAYA&level=&since=") == {"high": ["hungry"]}
    assert officer.queue("school=7") == officer.queue("review=true") == {"unscored": ["bare"]}
    assert officer.queue("level=low") == {"low": ["mistake"]}
    assert officer.queue(f"until={today}&since={today - timedelta(1)}") == officer.queue()
    assert officer.queue(f"since={today + timedelta(1)}") == {}
    assert officer.get("/?since=yesterday").status_code == 422

    monkeypatch.setattr(export, "_CHUNK", 10)
    assert exported(officer) == [*ill, "waiting", "hungry", "bare", "mistake"]
    assert exported(officer, "level=critical") == exported(officer, "band=0") == ill


def test_search_finds_the_beginnings_of_words_however_they_are_spelt(rig, visitor, monkeypatch):
    texts = {"hindi": "दाल में “कीड़े” थे।", "english": "WORMS, in the rice", "long": "क" * 5000}
    for complaint_id, text in texts.items():
        rig.send(complaint_id, text=text, metadata={"school_id": f"10{len(text)}"})
        label(rig, complaint_id, "high")
    officer = visitor()
    searches = {
        "कीडे": ["hindi"],
        "rice worm": ["english"],
        "rice lizard": [],
        "orms": [],
        "105000": ["long"],
        "english": ["english"],
        "क" * 100: ["long"],
        "%25'_%5C:*!%00": [],
    }
    for newest in (20_000, 1):  # also when the match is older than the first place looked in
        monkeypatch.setattr(officer_queue, "_NEWEST", newest)
        assert {q: officer.queue(f"q={q}").get("high", []) for q in searches} == searches
    assert {q: exported(officer, f"q={q}") for q in searches} == searches


def test_a_case_comes_back_when_it_gets_worse_and_only_then(rig, visitor):
    names = ("same", "worse", "labelled", "raised", "unseen")
    for name in names:
        rig.send(name, metadata={"days_without_meal": 1})
    rig.work()
    officer = visitor()
    for name in ("same", "worse", "raised"):
        officer.submit(f"/complaints/{name}", "close")
    officer.submit("/complaints/labelled", "low")
    assert officer.queue() == {"medium": ["unseen"], "low": ["labelled"]}

    rig.send("same", metadata={"school_id": "1"})
    for name in ("worse", "labelled", "unseen"):
        rig.send(name, metadata={"children_ill": 5})
    rig.work()
    label(rig, "raised", "critical")
    assert officer.queue() == {"critical": ["worse", "raised", "unseen"], "urgent": ["labelled"]}
    assert officer.queue("show=closed") == {"closed": ["same"]}
    assert rig.result("labelled").label == "low"
    assert "Came back" in officer.get("/complaints/worse").text

    stale = officer.submit("/complaints/unseen", "close", seen=1, note="my long note")
    assert (stale.status_code, "my long note</textarea>" in stale.text) == (409, True)
    officer.submit("/complaints/labelled", "low")
    officer.submit("/complaints/same", "reopen")
    assert list(officer.queue()) == ["critical", "medium", "low"]


def test_plots_follow_labels_and_edits_and_erasure_leaves_no_word(rig, visitor):
    rig.send("c", text="zanzibar", metadata={"district": "Gaya", "school_id": "zanzibar"})
    officer = visitor()

    def totals(browser):
        found = re.findall(r'<span class="(\w+)"><b>(\d+)</b>', browser.get("/overview").text)
        return {level: int(count) for level, count in found if count != "0"}

    officer.submit("/complaints/c", "high", note="spoke to Zanzibar")
    assert totals(officer) == {"high": 1}
    officer.submit("/complaints/c", "low")
    amend.edit(rig.store, rig.wake, OFFICER, "c", Edit(metadata={"district": "Agra"}))
    assert totals(officer) == totals(visitor(district="Agra")) == {"low": 1}
    assert totals(visitor(district="Gaya")) == {}

    amend.erase(rig.store, OFFICER, "c")
    assert (totals(officer), officer.queue("show=all")) == ({}, {})
    assert officer.get("/complaints/c").status_code == 410
    content = set(tables.metadata.tables.values()) - {tables.model_files}
    with rig.store.read() as connection:
        stored = str([connection.execute(select(table)).all() for table in content])
    assert "zanzibar" not in stored.lower()
