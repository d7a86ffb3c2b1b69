import csv
import io
import json
from datetime import date, datetime, time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.workbooks import ods_workbook, workbook, write_workbook, xls_workbook
from thali_client.errors import FileError
from thali_client.files import Refusal, Row

HEADERS = ["text", "school_id", "meal_date", "sent", "served", "kg", "pupils", "hot", "severity"]
ROWS = [
    ['दाल में "कीड़े";\nबदबू', 9150100101, date(2026, 3, 4), datetime(2026, 3, 4, 13, 5, 9)],
    ["No egg, again", "27150100102", date(2026, 4, 3), None, time(12, 30), 0.1 + 0.2, 40.0, True],
]
ROWS = [row + [None] * (len(HEADERS) - 1 - len(row)) + ["High"] for row in ROWS]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def outline(read):
    return [(r.line, r.cause if isinstance(r, Refusal) else r.submission.text) for r in read]


def test_every_format_gives_the_same_values_and_ids(sheet):
    table = [HEADERS, *ROWS]
    objects = [json.dumps(dict(zip(HEADERS, row, strict=True)), default=str) for row in ROWS]
    files = {
        "a.csv": delimited(table),
        "excel.CSV": "\ufeff" + delimited(table, delimiter=";", quoting=csv.QUOTE_ALL),
        "a.tsv": delimited(table, delimiter="\t", lineterminator="\r"),
        "reversed.csv": delimited([row[::-1] for row in table]),
        "a.jsonl": "\n".join(objects),
        "a.xlsx": workbook(Data=table),
    }
    first, *others = [
        [(row.submission, row.label, row.warnings) for row in sheet(content, name)]
        for name, content in files.items()
    ]
    assert others == [first] * len(others)
    assert first[0][0].text == ROWS[0][0]
    assert first[0][0].metadata["sent"] == "2026-03-04T13:05:09"
    assert first[1][0].metadata == {
        "school_id": "27150100102",
        "meal_date": "2026-04-03",
        "served": "12:30:00",
        "kg": 0.3,
        "pupils": 40,
        "hot": True,
    }
    assert first[1][1] == "High"


def test_bad_rows_are_refused_by_line_and_cost_no_other(sheet):
    read = sheet(
        'id,text\n1,"two\nlines"\n\n2,cold, late\n3,"never closed\n4,fine\n5,\nid,text\n'
        f"6,{'x' * 20_001}\n7,{'x' * 200_000}\n1.23457E+15,rounded\n8,last\nTotal,\n"
    )
    found = outline(read)
    expected = [
        *((2, "two\nlines"), (5, "3 cells for 2 headers"), (6, "is not closed"), (7, "fine")),
        *((8, "needs a text"), (9, "repeats the header"), (10, "20000"), (11, "far longer")),
        *((12, "rounded the ID"), (13, "last"), (14, "totals")),
    ]
    assert len(read) == len(found)
    for (line, said), (expected_line, part) in zip(found, expected, strict=True):
        assert (line, part in said) == (expected_line, True), said


def test_a_tsv_that_never_quotes_keeps_its_quotation_marks(sheet):
    read = sheet('id\ttext\n1\t"Fresh" dal stank\n2\t"No egg\n3\tfine\n', "a.tsv")
    assert outline(read) == [(2, '"Fresh" dal stank'), (3, '"No egg'), (4, "fine")]


def test_json_lines_may_be_shaped_like_the_api_and_bad_lines_fail_alone(sheet):
    row, broken, listed, odd = sheet(
        '{"id": 7, "text": "No egg", "metadata": {"district": "Gaya", "menu": ["dal", "rice"]}}\n'
        '{"text": \n\n[1]\n{"text": "a\\u0000\\ud800", "kg": NaN, "code": "\\ud800"}\n',
        "a.jsonl",
    )
    assert (row.id, row.submission.metadata) == ("7", {"district": "Gaya", "menu": "dal|rice"})
    assert (broken.line, listed) == (2, Refusal(4, "not a JSON object"))
    assert (odd.submission.text, odd.submission.metadata) == ("a��", {"code": "�"})


def test_a_text_stored_as_a_formula_and_cells_beyond_the_header_are_kept(sheet):
    [row] = sheet(
        workbook(March=[[], [None, "id", "text"], [None, 1, "=no egg", "aside"]]), "a.xlsx"
    )
    assert (row.where, row.id, row.submission.text) == ("line 3", "1", "=no egg")
    assert row.submission.metadata == {"column 4": "aside"}


@pytest.mark.parametrize("write", [xls_workbook, ods_workbook])
def test_older_and_open_workbooks_give_what_xlsx_does(sheet, write):
    tabs = {
        "Saran": [[], *([None, *row] for row in [HEADERS, *ROWS])],
        "Patna": [["id", "state", "text"], [1, "Bihar", "Late"], [2, None, "Cold"]],
        "Old": [["id", "text"], [9, "Gone"]],
        "Empty": [],
    }
    layout = {"merges": {"Patna": ["B2:B3"]}, "hidden": ["Old"]}
    expected = sheet(workbook(**tabs, **layout), "a.xlsx")
    read = sheet(write(**tabs, **layout), "a." + write.__name__[:3])
    assert (list(read), read.notes) == (list(expected), expected.notes)
    assert [row.submission.metadata.get("state") for row in read] == [None, None, "Bihar", "Bihar"]


def test_a_lone_cell_in_the_far_corner_costs_no_row(sheet, tmp_path):
    text = '<c t="inlineStr" {}><is><t>{}</t></is></c>'.format
    rows = [text("", "text"), text("", "No egg"), text('r="XFD3"', "x")]
    write_workbook(tmp_path / "far.xlsx", [], rows)
    assert outline(sheet((tmp_path / "far.xlsx").read_bytes(), "a.xlsx"))[0] == (2, "No egg")


def test_excels_shared_texts_escapes_and_calculated_cells_are_read(sheet, tmp_path):
    write_workbook(
        tmp_path / "made.xlsx",
        texts=[
            "<t>text</t>",
            "<t>children_ill</t>",
            "<r><t>No </t></r><r><t>egg_x000D_\ntoday</t></r>",
        ],
        rows=[
            '<c t="s"><v>0</v></c><c t="s"><v>1</v></c>',
            '<c t="s"><v>2</v></c><c><f>1+2</f><v>3</v></c>',
        ],
    )
    [row] = sheet((tmp_path / "made.xlsx").read_bytes(), "a.xlsx")
    assert (row.submission.text, row.submission.metadata) == ("No egg\ntoday", {"children_ill": 3})


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.xlsx", "it is empty"),
        (b"\n\n", "a.csv", "it is empty"),
        (b"id,text\n", "a.csv", "no rows below its headers: 'id', 'text'"),
        (b"id,text\n1,a\n", "a.xlsx", "not an XLSX workbook"),
        (b"\xd0\xcf", "a.xls", "not an XLS workbook.*save it as XLSX"),
        (b"PK\3\4", "a.ods", "not an ODS workbook"),
        (b"%PDF", "a.pdf", "save it as XLSX"),
        (b"?????? ??????,????\n???,???\n", "a.csv", "question marks.*CSV UTF-8"),
        (b'[\n{"text": "a"},\n{"text": "b"}\n]', "a.json", "one JSON array"),
        (b"text\n" + b"fine\n" * 5000 + b"caf\xe9\n", "late.csv", "not utf-8 text.*--encoding"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unusable_file_is_refused_before_any_row_is_given(sheet, content, name, cause):
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        sheet(content, name)


def test_another_encoding_is_read_when_it_is_named(sheet):
    read = sheet("id\ttext\r\n1\tकीड़े\r\n".encode("utf-16"), "a.txt", encoding="utf-16")
    assert outline(read) == [(2, "कीड़े")]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text('019,,.-/:"e%() \n\n\t|\0²१a', max_size=60))
def test_any_cells_give_rows_or_refusals(sheet, noise):
    content = f"id,text,photo,children_ill,meal_date,x\nfirst,a,,,,\n{noise}\nb,c,,{noise}"
    read = sheet(content, date_order="day-first")
    rows = list(read)
    assert len(rows) == len(read)
    assert isinstance(rows[0], Row)
    assert rows[0].id == "first"
