import csv
import html
import io
import re
from datetime import datetime, timedelta

from sqlalchemy import select

from tests.support.rig import OFFICER
from thali.domain.days import INDIA
from thali.pipeline import amend
from thali.pipeline.intake import Arrival, accept
from thali.server.console import export, queue
from thali.triage import officer_queue
from thali_schema.complaints import Edit, Submission
from thali_schema.db import tables


def exported(officer, query=""):
    rows = csv.DictReader(io.StringIO(officer.get(f"/export.csv?{query}").content.decode()[1:]))
    return [row["id"] for row in rows]


def onward(officer, query):
    links = re.findall(r'class="more" href="/\?([^"]+)"', officer.get(f"/?{query}").text)
    return html.unescape(links[0])


def test_the_queue_is_by_level_then_age_and_hides_no_urgent_or_unscored_one(
    rig, visitor, monkeypatch
):
    ill, hungry = ([f"{name}-{n}" for n in range(43)] for name in ("ill", "hungry"))
    for complaint_id in ill:
        rig.send(complaint_id, metadata={"children_ill": 3})
    for complaint_id in hungry:
        rig.send(complaint_id, metadata={"days_without_meal": 4, "district": complaint_id})
    rig.send("bare", metadata={"school_id": "7"})
    rig.send("mistake", metadata={"children_ill": 3})
    rig.work()
    rig.send("waiting", text="the children were taken to hospital")
    rig.label("mistake", "low")
    officer, today = visitor(), datetime.now(INDIA).date()

    rest = {"urgent": ["waiting"], "high": hungry[:6], "unscored": ["bare"], "low": ["mistake"]}
    assert list(officer.queue().items()) == [("critical", ill), *rest.items()]
    assert officer.queue("band=2") == {"high": hungry[:40]}
    assert officer.queue(onward(officer, "band=2")) == {"high": hungry[40:]}
    assert officer.queue("district=HUNGRY-7&level=&since=") == {"high": ["hungry-7"]}
    assert officer.queue("school=7") == officer.queue("review=true") == {"unscored": ["bare"]}
    assert officer.queue("level=low") == {"low": ["mistake"]}
    assert officer.queue(f"until={today}&since={today - timedelta(1)}") == officer.queue()
    assert officer.queue(f"since={today + timedelta(1)}") == {}
    assert officer.get("/?since=yesterday").status_code == 422

    monkeypatch.setattr(export, "_CHUNK", 10)
    assert exported(officer) == [*ill, "waiting", *hungry, "bare", "mistake"]
    assert exported(officer, "level=critical") == exported(officer, "band=0") == ill


def test_a_new_poisoning_stands_above_all_that_is_acknowledged(rig, visitor):
    taken = [f"taken-{n}" for n in range(7)]
    for name in (*taken, "new"):
        rig.send(name, metadata={"children_ill": 3})
    rig.work()
    for name in taken:
        rig.act(name, "acknowledge")
    rig.send("unscored", text="20 children are in hospital")
    officer = visitor()
    assert list(officer.queue().items()) == [
        ("critical", ["new"]),
        ("urgent", ["unscored"]),
        ("critical-acknowledged", taken[:6]),
    ]
    assert officer.queue(onward(officer, "")) == {"critical-acknowledged": taken}


def test_where_new_criticals_overflow_the_page_the_newest_are_on_it(rig, visitor, monkeypatch):
    monkeypatch.setitem(queue._UNFOLDED, officer_queue.OPEN[0], 3)
    rig.send("returned", metadata={"children_ill": 3})
    for n in range(4):
        rig.send(f"archive-{n}", metadata={"children_ill": 3})
    rig.work()
    rig.act("returned", "close", note="visited")
    rig.edit("returned", metadata={"children_ill": 45})
    officer = visitor()
    assert officer.queue() == {"critical": ["returned", "archive-3", "archive-2"]}
    assert officer.queue(onward(officer, "")) == {"critical": ["archive-1", "archive-0"]}


def test_search_finds_the_beginnings_of_words_however_they_are_spelt(rig, visitor, monkeypatch):
    texts = {
        "hindi": "दाल में पाँच “कीड़े” थे, १२ बच्चे, गन्दा पानी।",
        "english": "WORMS, in the rice of class 7",
        "long": "क" * 5000,
    }
    for n, (complaint_id, text) in enumerate(texts.items()):
        rig.send(complaint_id, text=text, metadata={"school_id": f"10500{n}"})
        rig.label(complaint_id, "high")
    officer = visitor()
    searches = {
        **{word: ["hindi"] for word in ("कीडे", "पांच", "12", "गंदा", "१०५०००")},
        **{word: ["english"] for word in ("rice worm", "७")},
        **{word: [] for word in ("rice lizard", "orms", "%25'_%5C:*!%00")},
        "105002": ["long"],
        "क" * 100: ["long"],
    }
    for first_look in (2000, 1):  # also when the match is beyond the first place looked in
        monkeypatch.setattr(officer_queue, "_FIRST_LOOK", first_look)
        assert {q: officer.queue(f"q={q}").get("high", []) for q in searches} == searches
        assert {q: exported(officer, f"q={q}") for q in searches} == searches


def test_search_finds_an_id_in_any_case_and_state_but_not_in_another_district(rig, visitor):
    rig.send("Web-Ab12", text="cold food", metadata={"district": "Gaya"})
    rig.work()
    rig.act("Web-Ab12", "close")
    rig.send("wa-7", text="cold food", metadata={"district": "Gaya"})
    officer, stranger = visitor(district="Gaya"), visitor(district="Agra")
    for typed, name in ((" web-aB१२ ", "Web-Ab12"), ("WA-7", "wa-7")):
        assert officer.queue(f"q={typed}") == {"named": [name]}
        assert exported(officer, f"q={typed}&show=all") == [name]
        assert (stranger.queue(f"q={typed}"), exported(stranger, f"q={typed}")) == ({}, [])


def test_search_drops_no_old_critical_behind_newer_matches(rig, visitor):
    rig.send("oldest", text="the rice made them vomit")
    rig.label("oldest", "critical")
    arrivals = [Arrival("helpline", Submission(id=n, text="tasty rice")) for n in range(230)]
    accept(rig.store, rig.wake, arrivals)
    rig.work()
    officer = visitor()
    assert officer.queue("q=rice")["critical"] == ["oldest"]
    assert len(exported(officer, "q=rice")) == 231


def test_the_export_has_the_case_and_in_hindi_no_english_but_what_was_sent(rig, visitor):
    rig.send("१", metadata={"children_ill": 3, "days_without_meal": "?"})
    rig.work()
    rig.act("१", "close", note="visited", outcome="resolved")
    officer = visitor()
    [row] = csv.DictReader(io.StringIO(officer.get("/export.csv?show=all").text))
    assert (row["level"], row["progress"], row["outcome"]) == ("critical", "closed", "resolved")
    officer.get("/language/hi")
    in_hindi = officer.get("/export.csv?show=all").text
    assert "अति गंभीर" in in_hindi and set(re.findall("[A-Za-z]+", in_hindi)) == {
        "T"
    }  # of the times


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
