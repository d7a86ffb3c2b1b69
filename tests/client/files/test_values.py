import pytest

from thali_client.errors import FileError


@pytest.fixture
def column(sheet):
    """Reads the cells as one metadata column, and gives its values and all that was said."""

    def read(*cells, field="x", **options):
        opened = sheet(f"text\t{field}\n" + "".join(f"a\t{c}\n" for c in cells), **options)
        rows = list(opened)
        said = [*opened.notes, *(warning for row in rows for warning in row.warnings)]
        return [row.submission.metadata.get(field) for row in rows], " ".join(said)

    return read


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("12", 12),
        ("12.0", 12),
        ("-0.25", -0.25),
        ("−3", -3),
        ("(40)", -40),
        ("१२", 12),
        ("1,23,456.5", 123456.5),
        ("₹1,200.00", 1200),
        ("50%", 0.5),
        ("1.5E+03", 1500),
        ("TRUE", True),
        ("007", "007"),
        ("+919876543210", "+919876543210"),
        ("1234567890123456789", "1234567890123456789"),
        ("12E3", "12E3"),
        ("1,2,3", "1,2,3"),
        ("N/A", None),
        ("inf", None),
        ("2026-03-14 00:00:00", "2026-03-14"),
        ("14-Mar-26", "2026-03-14"),
        ("March 14th, 2026 1:05 PM", "2026-03-14T13:05:00"),
        ("14.03.2026", "2026-03-14"),
        ("2026/03/14 12:27:54 am GMT+5:30", "2026-03-14T00:27:54+05:30"),
        ("2026-03-14T07:00:00Z", "2026-03-14T07:00:00+00:00"),
        ("1:30 pm", "13:30:00"),
        ("2026-02-30", "2026-02-30"),
    ],
)
def test_a_cell_gets_its_type(column, cell, value):
    [read], _ = column(cell)
    assert (read, type(read)) == (value, type(value))


def test_one_late_date_decides_the_order_of_the_whole_column(column):
    assert column(*["01/02/2026"] * 500, "13/02/2026")[0][0] == "2026-02-01"
    assert column(*["01/02/2026"] * 500, "02/13/2026")[0][0] == "2026-01-02"


def test_an_order_that_the_column_leaves_open_is_asked_for(column):
    with pytest.raises(FileError, match=r"line 2: '01/02/2026'.*--date-order"):
        column("01/02/2026")
    assert column("01/02/2026", date_order="day-first")[0] == ["2026-02-01"]
    assert column("02/02/2026")[0] == ["2026-02-02"]


def test_a_column_with_both_orders_is_refused_until_one_is_chosen(column):
    with pytest.raises(FileError, match="mixes day-first"):
        column("13/02/2026", "02/13/2026")
    values, said = column("13/02/2026", "02/13/2026", date_order="day-first")
    assert values == ["2026-02-13", "02/13/2026"]
    assert "'02/13/2026' is not a date" in said


def test_a_column_that_contradicts_the_chosen_order_is_reported(column):
    values, said = column("01/02/2026", "02/13/2026", date_order="day-first")
    assert values == ["2026-01-02", "2026-02-13"]
    assert "is read as month-first" in said


def test_day_counts_are_dates_only_in_a_column_of_dates(column):
    assert column("46095", "20260314", field="meal_date")[0] == ["2026-03-14"] * 2
    assert column("46095")[0] == [46095]


def test_the_decimal_mark_is_the_columns_and_a_guess_is_reported(column):
    assert column("1,234", "2.5") == ([1234, 2.5], "")
    values, said = column("1,234", "2,5")
    assert values == [1.234, 2.5]
    assert "decimal comma" in said
    values, said = column("1,234")
    assert values == [1234]
    assert "read as thousands" in said
    assert column("1,234", decimal_mark="comma") == ([1.234], "")


def test_a_school_id_stays_text_and_gets_its_zero_back(column):
    cells = "09150100101", "9150100101", "9150100101.0", "9.150100101E+09", "'09150100101"
    assert column(*cells, field="school_id") == (["09150100101"] * 5, "")


def test_a_school_id_that_excel_rounded_is_left_out_and_reported(column):
    values, said = column("2.71501E+10", field="school_id")
    assert values == [None]
    assert "rounded '2.71501E+10'" in said


def test_a_count_that_is_no_number_is_kept_and_reported(column):
    values, said = column("05", "about 20", "#REF!", field="children_ill")
    assert values == [5, "about 20", None]
    assert "'about 20' is not a number" in said
    assert "#REF!" in said


def test_a_schools_name_among_codes_gets_no_note(sheet):
    found = sheet("School,Complaint\n10170100101,Late\n10170100102,Cold\nMS Rampur,Raw\n")
    assert not [note for note in found.notes if "stay text" in note]
