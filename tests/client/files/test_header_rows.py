import pytest

ROWS = [
    ["Register of March"],
    ["Ticket No", "School", None, "Complaint", "Effect", None],
    [None, "Code", "District", None, "Children ill", "Days without meal"],
    ["a", "10350100101", "Gaya", "Please look", 14, 0],
]
MERGES = ["A1:F1", "A2:A3", "B2:C2", "D2:D3", "E2:F2"]


@pytest.mark.parametrize("form", ["merged", "unmerged", "csv"])
def test_a_header_of_two_rows_names_every_column_and_loses_no_row(book, sheet, form):
    if form == "csv":
        lines = (",".join("" if cell is None else str(cell) for cell in row) for row in ROWS)
        [row] = sheet("\n".join(lines))
    else:
        [row] = book(Data=ROWS, merges={"Data": MERGES if form == "merged" else []})
    assert (row.line, row.id, row.submission.text) == (4, "a", "Please look")
    assert row.submission.metadata == {
        "school_id": "10350100101",
        "district": "Gaya",
        "children_ill": 14,
        "days_without_meal": 0,
    }


@pytest.mark.parametrize(("cells", "ill"), [("0,12,", 12), ("5,5,", 10), ("3,4,7", 7), (",,9", 9)])
def test_boys_and_girls_under_one_heading_add_up(sheet, cells, ill):
    [row] = sheet(f"ID,Complaint,Children ill,,\n,,Boys,Girls,Total\na,Look,{cells}\n")
    assert row.submission.metadata["children_ill"] == ill


def test_the_details_and_date_of_an_action_are_not_the_complaints(sheet):
    [row] = sheet("ID,Complaint,Action taken,\n,,Details,Date\na,Late,Cook warned,17/03/2026\n")
    assert (row.submission.text, "meal_date" in row.submission.metadata) == ("Late", False)


def test_a_heading_over_names_that_need_none_changes_nothing(sheet):
    [row] = sheet("Details,,Complaint,\nid,Parent,Description,Kind\na,Asha,Late,meal\n")
    assert (row.submission.text, [*row.submission.metadata]) == ("Late", ["Parent", "Kind"])


def test_a_name_that_is_wrapped_onto_the_next_row_is_one_name(sheet):
    [row] = sheet("ID,Complaint,Children\n,,ill\na,Late,3\n")
    assert row.submission.metadata == {"children_ill": 3}


def test_every_column_under_complaint_is_text(sheet):
    [row] = sheet("ID,Complaint,,District\n,Hindi,English,\na,उल्टी,Vomiting,Gaya\n")
    assert row.submission.text == "उल्टी\nVomiting"


@pytest.mark.parametrize(
    "below", ["शिकायत संख्या,शिकायत,जिला", "1,2,3", "(1),(2),(3)", "#meta+id,#description,#adm2"]
)
def test_translations_numbers_and_tags_under_the_header_are_no_complaint(sheet, below):
    [row] = sheet(f"Ticket No,Complaint,District\n{below}\na,No egg,Gaya\n")
    assert (row.line, row.id, row.submission.metadata) == (3, "a", {"district": "Gaya"})


@pytest.mark.parametrize(
    "content",
    [
        "id,text,\n,Girls vomited,urgent\nb,Late,\n",
        "id,text,district,\nA-1,,State,Photo\nb,Late,,\n",
        "text\n#poisoning\nLate\n",
        "Type,Complaint,District,\nComplaint,Girls vomited,,seen\nFeedback,Late,,\n",
    ],
)
def test_a_first_row_with_gaps_is_not_taken_for_a_header(sheet, content):
    assert [row.line for row in sheet(content)] == [2, 3]


def test_the_district_is_the_schools_and_not_the_complainants(book, sheet):
    cells = ["A parent", "Patna", "MS Rampur", "Saran", "Vomiting"]
    upper = ["Complainant", None, "School", None, "Complaint"]
    stacked = book(
        Register=[upper, ["Name", "District", "Name", "District"], cells],
        merges={"Register": ["A1:B1", "C1:D1", "E1:E2"]},
    )
    assert [row.submission.metadata["district"] for row in stacked] == ["Saran"]
    for second in ("District", "School District"):
        [row] = sheet(f"Name,District,School,{second},Complaint\n{','.join(cells)}\n")
        assert row.submission.metadata["district"] == "Saran"
