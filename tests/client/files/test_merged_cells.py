from thali_client.files import Refusal

HEADERS = ["Ticket No", "District", "UDISE Code", "Complaint", "Children ill"]


def read(book, rows, *merges, headers=HEADERS):
    return book(Register=[headers, *rows], merges={"Register": merges})


def outline(rows, *fields):
    return [(r.id, r.submission.text, *map(r.submission.metadata.get, fields)) for r in rows]


def test_a_merged_place_reaches_its_rows_and_no_others(book):
    rows = [["a", "Gaya", 10350100101, "Late"], ["b", None, None, "Cold"], ["c", None, None, "Raw"]]
    assert outline(read(book, rows, "B2:B4", "C2:C3"), "district", "school_id") == [
        ("a", "Late", "Gaya", "10350100101"),
        ("b", "Cold", "Gaya", "10350100101"),
        ("c", "Raw", "Gaya", None),
    ]


def test_the_rows_of_a_merged_id_are_one_complaint_with_all_their_words(book):
    rows = [["a", "Gaya", None, "Late", 2], [None, None, None, "Girls vomited", 5]]
    found = read(book, rows, "A2:A3")
    assert (len(found), outline(found, "children_ill")) == (1, [("a", "Late\nGirls vomited", 7)])


def test_a_merged_count_is_counted_once(book):
    rows = [["a", "Gaya", None, "Late", 4], [None, None, None, "Cold"]]
    assert outline(read(book, rows, "A2:A3", "E2:E3"), "children_ill") == [("a", "Late\nCold", 4)]


def test_a_merged_text_is_one_complaint_unless_its_rows_have_ids_of_their_own(book):
    [row] = read(book, [["No egg", "5"], [None, "6"]], "A2:A3", headers=["Complaint", "Class"])
    assert (row.submission.text, row.submission.metadata) == ("No egg", {"Class": "5 | 6"})
    found = read(book, [["a", None, None, "No egg"], ["b"]], "D2:D3")
    assert outline(found) == [("a", "No egg"), ("b", "No egg")]


def test_another_school_under_a_merged_id_keeps_a_complaint_of_its_own(book):
    rows = [["a", "Gaya", 10350100101, "Vomiting", 3], [None, "Patna", 10280100101, None, 9]]
    assert outline(read(book, rows, "A2:A3", "D2:D3"), "district", "children_ill") == [
        ("a", "Vomiting", "Gaya", 3),
        ("a/10280100101", "Vomiting", "Patna", 9),
    ]


def test_a_merged_heading_is_no_complaint_but_a_long_one_is_refused(book):
    rows = [["First week"], ["a", "Gaya", None, "Late"], ["Ten boys and girls fell ill " * 3]]
    found = read(book, rows, "A2:E2", "A4:E4")
    assert [type(row) is Refusal for row in found] == [False, True]
    assert "merged headings skipped: 1 (line 2: 'First week')" in found.notes


def test_a_complaint_that_is_merged_across_its_row_is_read(book):
    rows = [["Block: Tekari"], ["Late", "Gaya", 0], ["Child died"]]
    found = read(book, rows, "A2:C2", "A4:C4", headers=["Complaint", "District", "Children ill"])
    assert [row.submission.text for row in found] == ["Late", "Child died"]


def test_a_districts_heading_reaches_its_rows_and_no_others(book):
    rows = [["District: Gaya"], ["a", "Late"], ["Block: Tekari"], ["b", "Cold"], ["जिला - सारण"]]
    rows += [["c", "Raw"], ["Patna"], ["d", "Burnt"]]
    merges = (f"A{line}:C{line}" for line in (2, 4, 6, 8))
    found = read(book, rows, *merges, headers=["ID", "Complaint", "Class"])
    districts = [row.submission.metadata.get("district") for row in found]
    assert districts == ["Gaya", "Gaya", "सारण", None]


def test_a_ditto_mark_stands_for_the_cell_above(book):
    rows = [["a", "Gaya", 10350100101, "Vomiting"], ["b", "do", 10350100102, "-do-"]]
    rows += [["c", '"', "-Do-", "do"]]
    assert outline(read(book, rows), "district", "school_id")[1:] == [
        ("b", "Vomiting", "Gaya", "10350100102"),
        ("c", "do", "Gaya", "10350100102"),
    ]


def test_a_row_with_a_ditto_mark_keeps_the_id_that_it_had(sheet):
    def last_id(above):
        return [row.id for row in sheet(f"District,Complaint\n{above},Late\n-do-,Cold\n")][-1]

    assert last_id("Gaya") == last_id("Saran")
