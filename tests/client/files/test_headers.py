import pytest

from thali_client.errors import FileError
from thali_client.files import ReadOptions, Row, Sheet
from thali_client.files.headers import assign_fields
from thali_schema.fields import known_fields, words_in


@pytest.mark.parametrize(
    ("header", "field"),
    [
        ("Complaint ID", "id"),
        ("Ticket No.", "id"),
        ("_uuid", "id"),
        ("meta-instanceID", "id"),
        ("शिकायत संख्या", "id"),
        ("TEXT ", "text"),
        ("Customer Complaint", "text"),
        ("शिकायत का विवरण", "text"),
        ("report/description", "text"),
        ("report-what_happened", "text"),
        ("Please describe the problem with today's meal (Required)", "text"),
        ("Remarks", "text"),
        ("Upload a photo of the meal", "photo"),
        ("evidence/photo", "photo"),
        ("Image 2", "photo"),
        ("Severity", "severity"),
        ("metadata/severity", "severity"),
        ("UDISE+ Code", "school_id"),
        ("School-ID", "school_id"),
        ("place/district", "district"),
        ("place-district", "district"),
        ("State/UT", "state"),
        ("_Where is the school_latitude", "latitude"),
        ("mealDate", "meal_date"),
        ("No. of children ill", "children_ill"),
        ("Detail", "text"),
        ("विषय", "text"),
        ("form.visit.complaint", "text"),
        ("What happened (Text) - Helpline", "text"),
        ("#description+i_hi", "text"),
        ("#meta+id", "id"),
        ("Kitchen", "kitchen_id"),
        ("Date", "meal_date"),
        ("Describe the problem and any action taken", "text"),
        ("Complaint (Category) - Helpline", None),
        ("teacher/subject", None),
        ("Reply to complaint", None),
        ("resolution/description", None),
        ("Action taken/Details", None),
        ("Description (action taken)", None),
        ("Please describe the action taken", None),
        ("Official comments", None),
        ("शिकायत पर की गई कार्रवाई", None),
        ("S. No.", None),
        ("teacher/id", None),
        ("Complaint Type", None),
        ("Complaint location", None),
        ("complaint-block", "block"),
        ("Resolution Description", None),
        ("Did you face any problem?", None),
        ("What was the problem?/Insects", None),
        ("Which meal is your feedback about?", None),
        ("n_images", None),
        ("Upload a photo of the meal_URL", None),
    ],
)
def test_a_header_is_recognised_only_as_what_it_is(header, field):
    assert assign_fields([header], ()).get(0) == field


def test_every_answer_that_tells_the_story_joins_the_text(sheet):
    read = sheet("Feedback,Remarks,Describe any other problem\nCold rice,Seen,Two girls vomited\n")
    [row] = read
    assert row.submission.text == "Cold rice\nTwo girls vomited"
    assert row.submission.metadata == {"Remarks": "Seen"}
    assert "column 'Feedback' is read as text" in read.notes


@pytest.mark.parametrize("body", ["text", "Message", "Details", "Comments", "विवरण"])
def test_the_subject_is_read_before_the_description_or_alone(sheet, body):
    rows = sheet(f"{body},Subject\nLunch is late,20 in hospital\n,Lizard in dal\nNo egg,\n")
    texts = ["20 in hospital\nLunch is late", "Lizard in dal", "No egg"]
    assert [row.submission.text for row in rows] == texts


@pytest.mark.parametrize(
    "headers", ["Action taken,Details", "Reply,Comments", "Status,Remarks", "x,Resolution summary"]
)
def test_what_an_official_wrote_does_not_join_the_subject(sheet, headers):
    [row] = sheet(f"Subject,{headers}\nNo egg,Visited,Nobody was ill\n")
    assert row.submission.text == "No egg"
    assert not words_in(row.submission.metadata, has_text=True)


@pytest.mark.parametrize(
    ("headers", "day"),
    [
        ("x,Date,y", "2026-11-20"),
        ("Date,visit/meal_date,y", "2026-11-20"),
        ("Date,Action taken,Date", "2026-11-13"),
        ("x,Action taken,Date", None),
        ("Complaint date,Date,y", "2026-11-13"),
        ("Date,Complaint date,y", "2026-11-13"),
    ],
)
def test_a_bare_date_is_the_meals_unless_the_sheet_says_otherwise(sheet, headers, day):
    [row] = sheet(f"text,{headers}\nVomiting,13/11/2026,20/11/2026,27/11/2026\n")
    assert known_fields(row.submission.metadata).get("meal_date") == day


def test_a_column_named_text_is_the_only_text(sheet):
    [row] = sheet("description,text\nRural,No egg\n")
    assert (row.submission.text, row.submission.metadata) == ("No egg", {"description": "Rural"})


def test_a_mapping_overrides_and_turns_off_recognition(sheet):
    mapping = [("text", "what they said"), ("district", "Zila"), ("id", "")]
    [row] = sheet("id,text,What they said,Zila\n1,a,No egg,Gaya\n", mapping=mapping)
    assert row.submission.text == "No egg"
    assert row.submission.metadata == {"id": 1, "text": "a", "district": "Gaya"}


def test_a_second_severity_column_is_no_input(sheet):
    [row] = sheet("text,Severity,Verdict\nNo egg,low,high\n", mapping=[("severity", "Verdict")])
    assert (row.label, row.submission.metadata) == ("high", {})


def test_a_misspelt_mapping_suggests_the_header(sheet):
    with pytest.raises(FileError, match="did you mean 'Beschwerde'"):
        sheet("Beschwerde\nkalt\n", mapping=[("text", "Beschwrde")])


def test_a_kobo_export_is_read(sheet):
    [row] = sheet(
        '"start";"place/udise_code";"report/complaint";"_id";"_uuid";"_index"\n'
        '"2026-03-14T10:00:00.120+05:30";"9150100101";"Dal; watery";"77";"a-b";"1"\n'
    )
    assert (row.id, row.submission.text) == ("77", "Dal; watery")
    assert row.submission.metadata == {
        "start": "2026-03-14T10:00:00+05:30",
        "school_id": "09150100101",
    }


@pytest.mark.parametrize(
    "above", ["Complaints\n\n", "sep=,\n", "Exported by,Asha\nRows,1\n", "Case,,Place\n"]
)
def test_rows_above_the_header_are_skipped_with_a_note(sheet, above):
    read = sheet(above + "id,text,district\nc1,No egg,Gaya\n")
    assert [(row.id, row.line) for row in read] == [("c1", above.count("\n") + 2)]
    assert "what is above it is skipped" in read.notes[0]


def test_a_value_that_looks_like_a_header_is_not_taken_for_one(sheet):
    read = sheet("Kind,What happened at lunch?\nComplaint,No egg\nFeedback,Tasty\n")
    assert [row.submission.text for row in read] == ["No egg", "Tasty"]


def test_repeated_and_blank_headers_lose_no_value(sheet):
    [row] = sheet("text,x,x,\nNo egg,1,2,3\n")
    assert row.submission.metadata == {"x": 1, "x (2)": 2, "column 4": 3}


def test_a_file_with_no_complaints_is_refused_with_its_headers(sheet):
    with pytest.raises(FileError, match=r"--map text=.*'month', 'meals'"):
        sheet("month,meals\nMay,12\n")
    [row] = sheet("month,meals\nMay,12\n", metadata_only=True)
    assert row.submission.metadata == {"month": "May", "meals": 12}


@pytest.mark.parametrize(
    ("name", "options", "rows", "field", "value"),
    [
        ("google-forms-mess-feedback.csv", {}, 79, "Timestamp", "2026-04-26T00:27:54+05:00"),
        ("rasff-window.csv", {}, 200, "meal_date", "2023-05-19T15:50:40"),
        ("nyc-311.csv", {"date_order": "month-first"}, 200, "Created Date", "2022-05-01T00:00:03"),
        ("kobo-ecd-monitoring.xlsx", {"metadata_only": True}, 200, "district", "MUBENDE"),
    ],
)
def test_real_exports_are_read_whole(shared_data, name, options, rows, field, value):
    read = list(Sheet(shared_data / "exports" / name, ReadOptions(**options)))
    assert len({row.id for row in read if isinstance(row, Row)}) == len(read) == rows
    assert read[0].submission.metadata[field] == value


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ans-complaint-counts.csv", "headers are: 'linha', 'Código'"),
        ("kobo-ecd-monitoring.xlsx", "headers are: 'start', 'end'"),
        ("nyc-311.csv", "could be day-first or month-first"),
    ],
)
def test_real_exports_that_need_an_option_say_so(shared_data, name, cause):
    with pytest.raises(FileError, match=cause):
        Sheet(shared_data / "exports" / name)
