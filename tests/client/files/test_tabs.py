import pytest

from thali_client.errors import FileError


def tab(*rows):
    return [["Ticket No", "Complaint"], *rows]


def districts(read):
    return [row.submission.metadata.get("district") for row in read]


def test_each_sheet_arrives_with_its_own_columns_and_says_where_it_is(book):
    read = book(
        Saran=tab(["s1", "Late"]),
        Patna=[
            ["Patna's register"],
            ["शिकायत", "जिला", "ID"],
            ["उल्टी", "Nalanda", "p1"],
            ["Total"],
        ],
    )
    saran, patna, totals = read
    assert [(row.id, row.where) for row in (saran, patna)] == [
        ("s1", "sheet 'Saran', line 2"),
        ("p1", "sheet 'Patna', line 3"),
    ]
    assert (districts([saran, patna]), totals.sheet) == (["Saran", "Nalanda"], "Patna")


def test_sheets_about_the_complaints_are_skipped_and_named(book):
    read = book(
        Cover=[["Complaints"], ["of March"]],
        Sheet4=[["District", "Complaints", "Children ill"], ["Gaya", 12, 30]],
        Sheet5=[["Severity", "Count"], ["high", 3]],
        Lookup=[["ID", "Description"], [1, "Food poisoning"]],
        choices=[["list_name", "name", "label"], ["problem", "ill", "Children ill"]],
        Data=tab(["a", "Late"]),
        Old=tab(["b", "Cold"]),
        hidden=["Old"],
    )
    assert [row.id for row in read] == ["a"]
    assert "'Cover', 'Sheet4', 'Sheet5', 'Lookup', 'choices'" in read.notes[-2]
    assert "hidden sheets are skipped: 'Old'" in read.notes[-1]


def test_complaints_are_read_whatever_their_sheet_is_called(book):
    ill = [["UDISE Code", "Children ill"], [10350100101, 40]]
    assert len(book(Data=tab(["a", "Late"]), Summary=tab(["b", "Cold"]), Ill=ill)) == 3


def test_a_sheet_with_nothing_but_the_texts_is_read(book):
    assert len(book(Saran=tab(["a", "Late"]), Siwan=[["Complaint"], ["Children vomited"]])) == 2


def test_one_sheet_can_be_asked_for_even_a_hidden_one(book):
    sheets = {"March": tab(["a", "Late"]), "April": tab(["b", "Cold"]), "hidden": ["April"]}
    assert [row.id for row in book({"sheet": "april"}, **sheets)] == ["b"]
    with pytest.raises(FileError, match="no sheet 'May', only 'March', 'April'"):
        book({"sheet": "May"}, **sheets)


@pytest.mark.parametrize(
    "name", ["Sheet1", "January", "Nov 2026", "Pending", "लंबित", "North Zone", "Block A"]
)
def test_a_name_that_is_no_place_gives_no_district(book, name):
    assert districts(book(**{name: tab(["a", "x"]), "Gaya": tab(["b", "y"])})) == [None, "Gaya"]


def test_a_gazetteer_has_the_last_word_on_a_sheets_name(book):
    known = {"is_district": {"Saran", "North 24 Parganas", "Bilaspur"}.__contains__}

    def found(*names):
        return districts(book(known, **{name: tab([name, "Late"]) for name in names}))

    assert found("2. Saran (March)", "North 24 Parganas", "Asha") == [
        *("Saran", "North 24 Parganas", None)
    ]
    assert found("Saran") == ["Saran"]
    assert found("Bilaspur", "Suar", "Milak") == [None] * 3


def test_ids_that_restart_stay_apart_and_stay_the_same_as_the_sheets_grow(book):
    patna = tab([1, "No egg"], [2, "Cold"])
    for rows in ([], [[1, "No egg"]], [[1, "No egg"], [2, "Raw"]]):
        ids = [row.id for row in book(Saran=tab(*rows), Patna=patna)]
        assert ids == [*(str(id) for id, _ in rows), "Patna/1", "Patna/2"]


def test_a_complaint_on_two_sheets_is_one_but_another_under_its_id_is_not(book):
    read = book(All=tab([1, "Late"], [2, "Cold"]), Pending=tab([1, "Late"], [2, "Girls ill"]))
    assert [(row.id, row.joins_earlier) for row in read][2:] == [("1", True), ("Pending/2", False)]


def test_a_mapping_holds_on_the_sheets_that_have_its_header(book):
    sheets = {"March": [["id", "Baat"], ["a", "Late"]], "April": tab(["b", "Cold"])}
    read = book({"mapping": [("text", "Baat")]}, **sheets)
    assert [row.submission.text for row in read] == ["Late", "Cold"]
    with pytest.raises(FileError, match="did you mean 'Baat'"):
        book({"mapping": [("text", "Bat")]}, **sheets)


def test_one_sheets_dates_settle_the_order_of_anothers(book):
    headers = ["text", "meal_date"]
    _, row = book(A=[headers, ["x", "17/03/2026"]], B=[headers, ["y", "04/03/2026"]])
    assert row.submission.metadata["meal_date"] == "2026-03-04"


def test_a_list_of_schools_is_read_from_all_its_sheets(book):
    read = book(
        {"metadata_only": True},
        Counts=[["District", "Schools"], ["Gaya", 1]],
        Gaya=[["UDISE Code", "Name"], [10350100101, "MS Tekari"]],
        Patna=[["Name", "UDISE Code"], ["MS Bihta", 10280100101]],
    )
    assert districts(read) == ["Gaya", "Patna"]
