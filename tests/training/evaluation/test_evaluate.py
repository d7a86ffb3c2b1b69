import json

import pytest
from click.testing import CliRunner

from thali.cli.main import main


@pytest.fixture
def evaluate(tmp_path, embedder, monkeypatch):
    monkeypatch.setenv("THALI_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(
        "thali.training.evaluation.evaluate.Embedder", lambda *_: embedder
    )  # loaded once

    def run(sheet, *options):
        (tmp_path / "labelled.csv").write_text(sheet, encoding="utf-8")
        return CliRunner().invoke(main, ["evaluate", str(tmp_path / "labelled.csv"), *options])

    return run


def test_the_report_is_split_by_script_and_by_modalities(evaluate):
    outcome = evaluate(
        "text,children_ill,severity\n"
        "The lunch was very tasty,,Low\n"
        "बच्चों को उल्टी हुई और वे अस्पताल में हैं,4,critical\n"
        ",0,high\n",
        "--json",
    )
    report = json.loads(outcome.stdout)
    assert outcome.exit_code == 0
    assert report["overall"]["accuracy"]["value"] == pytest.approx(2 / 3)
    assert report["overall"]["confusion"]["high"]["none"] == 1
    assert set(report["by_language"]) == {"Latin", "Devanagari", "(none)"}
    assert set(report["by_modalities"]) == {"text", "text+metadata", "metadata"}


def test_a_language_column_splits_the_tables(evaluate):
    outcome = evaluate("text,Language,severity\nkhana accha tha,hi-Latn,low\n")
    assert "default-2 on 1 labelled" in outcome.stdout
    assert "\nhi-Latn " in outcome.stdout


def test_a_missing_photo_counts_as_sent_to_review(evaluate):
    outcome = evaluate("text,photo,severity\nThe lunch was very tasty,gone.jpg,low\n", "--json")
    assert json.loads(outcome.stdout)["overall"]["sent_to_review"]["value"] == 1


def test_an_unknown_label_refuses_its_row_and_a_blank_one_is_left_out(evaluate):
    outcome = evaluate("text,severity\ncold food,low\nraw rice,severe\nno egg,\n", "--json")
    assert outcome.exit_code == 1
    assert json.loads(outcome.stdout)["overall"]["count"] == 1
    assert "line 3: refused: the severity 'severe'" in outcome.stderr
    assert "no severity: 1" in outcome.stderr


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [("text\ncold food\n", "no severity column"), ("text,severity\ncold food,\n", "no row has")],
)
def test_a_file_without_labels_does_nothing(evaluate, sheet, cause):
    outcome = evaluate(sheet)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr
