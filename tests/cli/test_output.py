import csv
from datetime import UTC, datetime

import click
import pytest

from tests.support.scripted import violation
from thali.cli.output import check_out, write_results
from thali_schema.results import Result


def result(id, **changes):
    fields = {
        "complaint_id": id,
        "revision": 1,
        "status": "complete",
        "severity": "high",
        "probabilities": {"low": 0.02, "medium": 0.11, "high": 0.83, "critical": 0.04},
        "needs_review": True,
        "urgent": False,
        "label": None,
        "reasons": ["कीड़े"],
        "modalities": {"image": {"state": "failed", "error": "cut short"}},
        "model": "default-1",
        "scored_at": datetime(2027, 1, 4, tzinfo=UTC),
    }
    return Result(**fields | changes)


def test_csv_opens_in_excel_with_hindi_intact_and_no_formula(tmp_path):
    ids = ["=1+1", "+1", "-1", "@A1", " =1", "a;=1", "शिकायत-1"]
    write_results(map(result, ids), None, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    written = [row["complaint_id"] for row in rows]
    assert written == ["'=1+1", "'+1", "'-1", "'@A1", "' =1", "a;'=1", "शिकायत-1"]
    assert (rows[0]["reasons"], rows[0]["p_high"]) == ("कीड़े", "0.83")
    assert rows[0]["errors"] == "image: cut short"


def test_a_table_has_one_line_a_result_and_nothing_that_steers_a_terminal(capsys):
    unscored = result("b", severity=None, probabilities=None)
    write_results([result("a\x9b\u202e", reasons=["\x1b[2Jone\ntwo"]), unscored], "table", None)
    _, first, second = capsys.readouterr().out.splitlines()
    assert " ".join(first.split()) == "a�� high 83% review �[2Jone two; image: cut short"
    assert second.split()[:4] == ["b", "-", "-", "review"]


def test_json_lines_give_the_results_back_unchanged(tmp_path):
    results = [result("=1"), result("शिकायत")]
    write_results(results, None, tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_bytes().splitlines()
    assert [Result.model_validate_json(line) for line in lines] == results


def test_work_that_fails_at_once_leaves_earlier_results_alone(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(ZeroDivisionError):
        write_results((result(1 / 0) for _ in "a"), None, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_results_never_overwrite_the_complaints(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(click.BadParameter, match="overwrite the complaints"):
        check_out(tmp_path / "a.csv", tmp_path / "a.csv")


def test_violations_are_in_the_table_and_in_csv_with_their_quotes_as_text(tmp_path, capsys):
    found = [violation("no_meals", "teen din;=1", days=3), violation("theft", "चोरी")]
    write_results([result("a", violations=found)], "table", None)
    assert "  [no_meals (3 days), theft] कीड़े" in capsys.readouterr().out
    write_results([result("a", violations=found), result("b")], None, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["violations"] for row in csv.DictReader(file)]
    assert cells == ["no_meals (3 days): “teen din;'=1”; theft: “चोरी”", ""]
