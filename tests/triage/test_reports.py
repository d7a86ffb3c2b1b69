import csv
import io
import re
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest

from tests.support.month import GANDAMAN, MONTH, age, fill_month
from tests.support.scripted import script
from tests.support.visitor import Visitor, words_in
from thali.domain.days import INDIA, last_whole_month
from thali.triage.reports import monthly, sources

LEVELS = ("critical", "high", "medium", "low", "unscored")


def report(officer, month=MONTH, **query):
    return officer.api(f"/reports/{month}", **query).raise_for_status().json()


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.raise_for_status().content.decode()[1:])))


def counts(rows):
    levels = Counter(row["level"] or "unscored" for row in rows)
    return {"complaints": len(rows)} | {level: levels[level] for level in LEVELS}


def times(rows, until):
    at = datetime.fromisoformat
    seconds = [(at(r[until]) - at(r["received_at"])).total_seconds() for r in rows if r[until]]
    middle, high = np.percentile(seconds, [50, 90]).round(3) // 1 if seconds else (None, None)
    return {"cases": len(seconds), "median_seconds": middle, "p90_seconds": high}


def figures(rows):
    progress = Counter(row["progress"] for row in rows)
    return (
        counts(rows)
        | {name: progress[name] for name in ("new", "acknowledged", "closed")}
        | {name: sum(row[name] == "true" for row in rows) for name in ("reopened", "overdue")}
        | {"to_acknowledge": times(rows, "acknowledged_at"), "to_close": times(rows, "closed_at")}
    )


def split(rows, key):
    return {name: [row for row in rows if key(row) == name] for name in map(key, rows)}


def place_of(row):
    named = (row["state"], *(("", "") if row["unplaced"] else (row["district"], row["block"])))
    return tuple(name.casefold() for name in named)


def filled(found):
    return {name: each for name, each in found.items() if each["complaints"]}


def by_place(found, depth):
    tiers = ("state", "district", "block")
    return {tuple((row.pop(t) or "").casefold() for t in tiers)[:depth]: row for row in found}


def test_the_months_export_gives_the_reports_figures(rig, visitor):
    fill_month(rig)
    for officer, size in ((visitor(), 13), (visitor("read", district="Saran"), 7)):
        link = re.search(r'href="(/export[^"]+)"', officer.get(f"/report?month={MONTH}").text)[1]
        rows, found = rows_of(officer.get(link.replace("&amp;", "&"))), report(officer)

        def of(key, count=counts, rows=rows):
            return {name: count(own) for name, own in split(rows, key).items()}

        def outcome(row):
            return row["outcome"] or ("not_given" if row["closed_at"] else "open")

        assert (found["total"], len(rows), found["erased"]) == (figures(rows), size, 1)
        assert filled(found["levels"]) == of(lambda row: row["level"] or "unscored", figures)
        assert by_place(found["districts"], 2) == of(lambda row: place_of(row)[:2], figures)
        assert by_place(found["blocks"], 3) == of(place_of, figures)
        assert filled(found["days"]) == of(lambda row: row["reported_at"][:10])
        assert filled(found["outcomes"]) == of(outcome)
        late = split([row for row in rows if row["overdue"] == "true"], lambda row: row["progress"])
        assert found["overdue"] == {
            "to_acknowledge": counts(late.get("new", [])),
            "to_close": counts(late["acknowledged"]),
        }
        named = [(row["categories"] or "none").split("; ") for row in rows]
        gravest = Counter(names[0] for names in named)
        assert filled(found["violations"]) == {
            name: {"complaints": n, "as_gravest": gravest[name]}
            for name, n in Counter(name for names in named for name in names).items()
        }
        grave = [row for row in rows if row["level"] in ("critical", "high")]
        schools = Counter(" ".join(row["school_name"].lower().split()) for row in grave)
        assert schools.pop("") == found["schools"]["not_named"]["complaints"]
        assert {s["name"].lower(): s["complaints"] for s in found["schools"]["top"]} == schools
        assert found["earlier_overdue"] == counts([{"level": "critical"}])


def test_namesakes_stay_apart_and_no_grave_complaint_leaves_a_ranking(rig, visitor, monkeypatch):
    fill_month(rig)
    monkeypatch.setattr(sources, "MOST_LISTED", 2)
    found = report(officer := visitor())
    assert [(row["state"], row["district"], row["complaints"]) for row in found["districts"]] == [
        ("Bihar", "Aurangabad", 1),
        ("Bihar", "Gaya", 1),
        ("Bihar", "Saran", 7),
        ("Bihar", None, 1),
        ("Maharashtra", found["districts"][4]["district"], 1),
        (None, None, 2),
    ]
    kitchens, schools = found["kitchens"], found["schools"]
    assert [(k["id"], k["complaints"]) for k in kitchens["top"]] == [("K-12", 5), ("1", 1)]
    assert (kitchens["others"]["complaints"], kitchens["not_named"]["complaints"]) == (1, 3)
    assert [(s["name"], s["block"], s["critical"]) for s in schools["top"]] == [
        ("MS Gandaman", "Mashrakh", 2),
        ("PS Rampur", "Amnour", 0),
    ]
    for ranking in (kitchens, schools):
        parts = (*ranking["top"], ranking["others"], ranking["not_named"])
        for level in ("critical", "high"):
            assert sum(part[level] for part in parts) == found["total"][level]
    listed = officer.api("/incidents").json()["incidents"]
    assert {(i["id"], i["progress"]) for i in found["gravest_incidents"]} == {
        (i["id"], i["progress"]) for i in listed
    }
    assert [found["incidents"][kind]["incidents"] for kind in ("outbreak", "no_meals")] == [1, 1]
    assert report(officer, "2026-07")["gravest_incidents"] == []
    assert report(officer, district="Gaya")["gravest_incidents"] == []


def test_the_clock_runs_from_arrival_to_the_first_action_and_to_the_last_closing(rig, visitor):
    script(rig)
    rig.send("a", text="spoiled", reported_at=f"{MONTH}-01")
    rig.work()
    officer = visitor()

    def hours():
        total = report(officer)["total"]
        medians = (total[step]["median_seconds"] for step in ("to_acknowledge", "to_close"))
        return [each and round(each / 3600) for each in medians]

    assert hours() == [None, None] and report(officer)["total"]["overdue"] == 0
    age(rig, "a", hours=2)
    rig.act("a", "close")
    assert hours() == [2, 2]
    age(rig, "a", hours=5)
    rig.edit("a", text="illness")
    rig.work()
    age(rig, "a", hours=3)
    critical = report(officer)["levels"]["critical"]
    assert (critical["reopened"], critical["overdue"], hours()) == (1, 1, [2, None])
    rig.act("a", "acknowledge")
    rig.act("a", "close", note="visited")
    assert hours() == [2, 10]


def test_a_key_gets_its_own_place_and_a_slip_gets_no_report_of_noughts(rig, visitor):
    fill_month(rig)
    everywhere, saran = visitor(), visitor("read", district="Saran")
    assert report(everywhere, district="छपरा")["total"] == report(saran)["total"]
    assert report(saran, block="mashrakh")["total"]["complaints"] == 2
    assert report(Visitor(rig).sign_in("read", None, "Saran", "Amnour"))["total"]["complaints"] == 4
    assert report(visitor(state="Bihar"), district="Aurangabad")["total"]["complaints"] == 1
    assert report(everywhere, district="Patna")["total"]["complaints"] == 0
    for officer, month, query, status, cause in (
        (saran, MONTH, {"district": "Gaya"}, 403, "outside"),
        (saran, MONTH, {"state": "Kerala"}, 403, "outside"),
        (visitor(state="Andhra Pradesh"), MONTH, {"district": "Warangal"}, 403, "outside"),
        (visitor("ingest"), MONTH, {}, 403, "role"),
        (everywhere, MONTH, {"district": "Aurangabad"}, 422, "its state"),
        (everywhere, MONTH, {"district": "Qqqq"}, 422, "spelling"),
        (everywhere, MONTH, {"state": "Qqqq"}, 422, "spelling"),
        (everywhere, MONTH, {"block": "Amnour"}, 422, "its district"),
        (everywhere, MONTH, {"distrct": "Gaya"}, 422, "distrct"),
        (saran, MONTH, {"block": "Qqqq"}, 422, "spelling"),
        (saran, "2099-12", {}, 422, "not begun"),
        (saran, "2026-13", {}, 422, "month"),
    ):
        refusal = officer.api(f"/reports/{month}", **query)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True), query
    assert saran.get("/report/file?format=csv&district=Gaya").status_code == 403
    assert "Gaya" not in words_in(saran.get(f"/report?month={MONTH}").text)


def test_months_are_indias_and_the_default_is_the_last_whole_one(rig, visitor):
    assert last_whole_month(datetime(2026, 12, 31, 18, 29, tzinfo=UTC)) == "2026-11"
    assert last_whole_month(datetime(2026, 12, 31, 18, 30, tzinfo=UTC)) == "2026-12"
    rig.send("today's", text="no date was stated")
    officer, now = visitor(), datetime.now(INDIA)
    last, running = report(officer, "last"), report(officer, f"{now:%Y-%m}")
    assert (last["month"], last["is_whole"]) == (last_whole_month(now), True)
    assert (last["total"]["complaints"], running["total"]["complaints"]) == (0, 1)
    assert "not over yet" in officer.get(f"/report?month={now:%Y-%m}").text
    assert "No complaints in this month" in officer.get("/report").text
    assert len(report(officer, "2024-02")["days"]) == 29
    assert officer.api("/reports/last", format="xlsx").status_code == 200
    assert len(officer.api("/complaints", month=f"{now:%Y-%m}").json()["complaints"]) == 1


def test_what_arrives_during_a_report_is_in_none_of_its_tables(rig, visitor, monkeypatch):
    script(rig)
    count = monthly.incidents.load

    def meanwhile(*given):
        rig.send("a", text="illness", metadata=GANDAMAN, reported_at=f"{MONTH}-01")
        rig.work()
        return count(*given)

    monkeypatch.setattr(monthly.incidents, "load", meanwhile)
    during, after = report(officer := visitor()), report(officer)
    assert (during["total"]["critical"], len(during["schools"]["top"])) == (0, 0)
    assert (after["total"]["critical"], len(after["schools"]["top"])) == (1, 1)


def test_every_format_adds_up_keeps_names_as_text_and_has_no_complaints_words(rig, visitor):
    fill_month(rig)
    names = {"block": "=1+1", "school_name": "=HYPERLINK(1)\x1b<b>", "kitchen_id": "#N/A 7"}
    for name in ("b", "c"):
        fields = names | {"district": "Saran"}
        rig.send(name, text=f"illness: {name}", metadata=fields, reported_at=f"{MONTH}-09")
    rig.work()
    officer = visitor()

    def file(kind):
        return officer.api(f"/reports/{MONTH}", format=kind)

    rows = rows_of(file("csv"))
    for table in ("levels", "outcomes", "districts", "blocks", "days"):
        *parts, total = (int(row["complaints"]) for row in rows if row["table"] == table)
        assert sum(parts) == total == 15
    assert "'=1+1" in {row["block"] for row in rows}
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]

    book = openpyxl.load_workbook(io.BytesIO(file("xlsx").content))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n", "d"}
    assert {"=1+1", "#N/A 7", "=HYPERLINK(1)\ufffd<b>"} <= {cell.value for cell in cells}
    *parts, total = (row[2] for row in list(book["Complaints by district"].values)[4:])
    assert sum(parts) == total == 15
    assert f'filename="report-{MONTH}.xlsx"' in file("xlsx").headers["content-disposition"]

    page, text = officer.get(f"/report?month={MONTH}").text, file("text").text
    assert "&lt;b&gt;" in page and "\x1b" not in text and "MS Gandaman" in text
    everything = (page, text, file("json").text, str(rows), str([cell.value for cell in cells]))
    assert not [each for each in everything if re.search("secret|visited|Zzyzx", each)]


def test_a_file_has_the_tables_of_the_places_below_its_own_and_names_its_place_in_every_row(
    rig, visitor
):
    fill_month(rig)
    officer, of_places = visitor(), {"districts", "district_cases", "blocks", "block_cases"}

    def rows(**place):
        return rows_of(officer.api(f"/reports/{MONTH}", format="csv", **place))

    state, block = rows(state="Bihar"), rows(district="Saran", block="Amnour")
    assert {row["table"] for row in state} >= of_places
    cases = [row for row in state if (row["table"], row["block"]) == ("block_cases", "Mashrakh")]
    assert [(row["district"], row["closed"]) for row in cases] == [("Saran", "1")]
    assert {row["table"] for row in block} & of_places == {"blocks", "block_cases"}
    assert {(row["month"], *place_of(row | {"unplaced": ""})) for row in block} == {
        (MONTH, "bihar", "saran", "amnour")
    }


def test_coded_and_named_schools_are_ranked_together(rig, visitor, monkeypatch):
    script(rig)
    monkeypatch.setattr(sources, "MOST_LISTED", 2)
    sent = [
        ("theft", {"school_id": "A-1"}),
        ("illness", {"school_id": "A-2"}),
        ("theft", {"school_id": "A-3", "block": "Amnour"}),
        ("theft", {"school_id": "A-3", "school_name": "MS Belpur"}),
        ("theft", {"school_name": "PS Amwari"}),
        ("theft", {}),
    ]
    for n, (text, fields) in enumerate(sent):
        place = fields | {"district": "Saran"}
        rig.send(str(n), text=text, metadata=place, reported_at=f"{MONTH}-01")
    rig.work()
    schools = report(visitor())["schools"]
    assert [(s["id"], s["name"], s["block"], s["complaints"]) for s in schools["top"]] == [
        ("A-3", "MS Belpur", None, 2),
        ("A-2", None, None, 1),
    ]
    assert schools["others"] == {"complaints": 2, "critical": 0, "high": 2}
    assert schools["not_named"]["complaints"] == 1


@pytest.mark.parametrize("query", ["", "&district=Saran"])
def test_in_hindi_the_page_and_the_workbook_have_no_english_but_names(rig, visitor, query):
    fill_month(rig)
    officer = visitor()
    officer.get("/language/hi")
    page = words_in(officer.get(f"/report?month={MONTH}{query}").text, "monthly")
    file = officer.get(f"/report/file?month={MONTH}&format=xlsx{query}").content
    book = openpyxl.load_workbook(io.BytesIO(file))
    cells = [cell for sheet in book for row in sheet.values for cell in row if type(cell) is str]
    names = set(re.findall("[A-Za-z]+", officer.api("/complaints").text.split('"complaints"')[1]))
    english = set(re.findall("[A-Za-z]+", " ".join([page, *cells, *book.sheetnames])))
    assert {word for word in english if word.islower() or word not in names} == {
        "PDF",
        "XLSX",
        "CSV",
    }
