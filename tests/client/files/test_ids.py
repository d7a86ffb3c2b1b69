import pytest

from thali_client.files import Refusal


def ids(read):
    return [row.id for row in read]


def test_made_ids_do_not_change_between_versions(sheet):
    # If they did, importing an old file would add every complaint again.
    assert ids(sheet("text,district\nNo egg,Gaya\n")) == ["row-8c794c8eab7888b8920c"]


def test_equal_rows_stay_separate_and_keep_their_ids_as_the_file_grows(sheet):
    before = ids(sheet("text,class\nNo egg,5\nLate,6\nNo egg,5\n"))
    after = ids(sheet("text,class\nCold,5B\nNo egg,5\nNo egg,5\nLate,6\nNo egg,5\n"))
    assert (len(set(before)), len(set(after))) == (3, 5)
    assert set(before) < set(after)


def test_labelling_a_file_keeps_its_ids_and_the_label_is_no_input(sheet):
    [plain], [labelled] = sheet("text\nNo egg\n"), sheet("text,severity\nNo egg,medium\n", "b.csv")
    assert labelled.submission == plain.submission
    assert (plain.label, labelled.label) == (None, "medium")


def test_given_ids_stay_as_typed_behind_the_prefix(sheet):
    given, decimal, made = sheet("id,text\n007,a\n2023.10,b\n,c\n", id_prefix="up/")
    assert (given.id, decimal.id) == ("up/007", "up/2023.10")
    assert made.id.startswith("up/row-")
    assert made.warnings == (f"it has no ID, so it gets {made.id}",)


def test_rows_with_one_id_are_one_complaint_unless_their_texts_differ(sheet):
    first, joined, collided = sheet("id,text,children_ill\n1,,3\n1,No egg,\n1,Late,\n")
    assert (first.joins_earlier, joined.joins_earlier) == (False, True)
    assert collided == Refusal(4, "line 3 has the same ID, '1', with a different text")


@pytest.mark.parametrize(
    ("content", "released"),
    [
        (
            "Subject,Message,Kitchen,Date,School\nTen ill,Late,K-1,17/03/2026,MS Tekari\n",
            "row-b04401e80865daa9e53d",
        ),
        ("Remarks,Detail,यू-डायस कोड,Block\nSeen,उल्टी,9150100101,5\n", "row-a502a748b0f03b11e61a"),
        (
            "Complaint,UDISE Code,Photo,Class,Severity\n---,9150100101,a.jpg,---,high\n",
            "row-34ee6c1c51477d9f6580",
        ),
        (
            "Contact UUID,Direction,Text,Status,Labels\nc,IN,Yes,handled,\n",
            "row-6d6d52ec9cdc82497099",
        ),
    ],
)
def test_made_ids_are_those_of_the_first_release_though_more_headers_are_known(
    sheet, content, released
):
    assert [(row.id, row.former_id) for row in sheet(content)] == [(released, None)]


def test_a_row_whose_tool_gives_a_better_id_names_the_one_it_had(sheet):
    content, released = (
        "number,formid,form.complaint,form.district\n0,f1,Late,---\n",
        "row-bc42b5c0069609dd0601",
    )
    assert [(row.id, row.former_id) for row in sheet(content)] == [("f1", released)]


def test_a_merged_cell_or_a_sheets_name_does_not_change_a_made_id(sheet, book):
    rows = [["text", "state"], ["Late", "Bihar"], ["Cold"]]
    read = book(Saran=rows, Patna=[rows[0], ["Raw"]], merges={"Saran": ["B2:B3"]})
    assert ids(read) == ids(sheet("text,state\nLate,Bihar\nCold,\nRaw,\n"))
