import json

import pytest

JPEG = b"\xff\xd8\xff\xe0"
KOBO = "Complaint,end,_id,_uuid,_validation_status,_index,meta/rootUuid\n"
ODK = "SubmissionDate,complaint,meta-instanceID,KEY,AttachmentsPresent,ReviewState,Edits\n"
COMMCARE = "number,formid,form.complaint,form.meta.appVersion\n"
RUNS = "Contact UUID,Modified,Run UUID,Complaint\n"


def put(folder, path, content):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize(
    ("headers", "before", "after", "id"),
    [
        (KOBO, "Late,1:00,7,u1,,1,uuid:u1", "Late,2:00,7,u2,Approved,5,uuid:u1", "7"),
        ("Complaint,_uuid,meta/rootUuid\n", "Late,u1,uuid:u1", "Late,u2,uuid:u1", "u1"),
        (ODK, ",Late,uuid:a,uuid:a,0,,0", ",Late,uuid:b,uuid:a,1,edited,1", "uuid:a"),
        (COMMCARE, "0,f1,Late,3", "8,f1,Late,4", "f1"),
        (RUNS, "c1,1:00,r1,Late", "c1,2:00,r1,Late", "r1"),
    ],
)
def test_a_tools_bookkeeping_changes_nothing(sheet, headers, before, after, id):
    [first], [second] = list(sheet(headers + before)), list(sheet(headers + after))
    assert first.submission == second.submission
    assert (second.id, second.has_lasting_id, second.submission.text) == (id, True, "Late")


def test_an_answer_that_rapidpro_gives_twice_is_said_once(sheet):
    [row] = sheet("Run UUID,Complaint (Value) - Meals,Complaint (Text) - Meals\nr1,Late,Late\n")
    assert row.submission.text == "Late"


def test_such_headers_in_an_offices_own_sheet_are_kept(sheet):
    [row] = sheet("id,text,Status,Edits,number\n1,Late,open,2,3\n")
    assert (len(row.submission.metadata), row.has_lasting_id) == (3, False)


def test_dashes_are_no_value(sheet):
    [row] = sheet("id,text,photo,district,children_ill\n1,---,---,---,9\n")
    sent = row.submission
    assert (sent.text, sent.photo_errors, sent.metadata) == (None, [], {"children_ill": 9})


def test_a_bots_question_is_skipped_and_the_answer_keeps_its_id_when_labelled(sheet):
    log = "Contact UUID,Direction,Text,Status,Labels\nc,OUT,Did any child vomit?,sent,\nc,IN,Yes,"
    read = sheet(log + "handled,\nc,,Ten are ill,,\n")
    answer, other = read
    assert (len(read), answer.submission.text, other.submission.text) == (2, "Yes", "Ten are ill")
    assert "outgoing messages skipped: 1 (the first is line 2)" in read.notes
    assert [row.id for row in sheet(log + "handled,Urgent\n")] == [answer.id]


def test_the_notes_of_an_outgoing_call_are_a_complaint(sheet):
    [row] = sheet("Direction,Complaint\nOutbound,Head says ten are ill\n")
    assert row.submission.text == "Head says ten are ill"


@pytest.mark.parametrize("text", ["???? ?? ?????", '"Sir, ???? ??? 12 ?? meal"', "???", "?? ??"])
def test_letters_lost_as_question_marks_are_reported_with_the_cure(sheet, text):
    [row] = sheet(f"id,text,district\n1,{text},????\n")
    assert "in the text and 'district'; save the original workbook as XLSX" in row.warnings[0]
    assert row.submission.metadata == {}


def test_an_angry_question_has_lost_nothing(sheet):
    assert [row.warnings for row in sheet("text\nWhy no egg?????\nNo egg ???\n")] == [(), ()]


@pytest.mark.parametrize("with_ids", [True, False])
def test_kobos_repeat_groups_join_their_submissions_however_deep(book, tmp_path, with_ids):
    put(tmp_path, "me/attachments/form/u2/dal_1.jpg", JPEG)
    link = ["_index", "_parent_table_name", "_parent_index"] + ["_submission__id"] * with_ids

    def rows(headers, *cells):
        return [[*headers, *link], *(row[: len(headers) + len(link)] for row in cells)]

    read = book(
        Form=[["District", "_id", "_uuid", "_index"], ["Gaya", 71, "u1", 1], ["Gaya", 72, "u2", 2]],
        problems=rows(
            ["Describe the problem", "Children ill"],
            ["Vomiting", 5, 1, "Form", 2, 72],
            ["Fever", 7, 2, "Form", 2, 72],
            ["Late", 0, 3, "Form", 1, 71],
            ["Lizard", 0, 4, "Form", 3, 73],
        ),
        classes=rows(["Show us", "Children ill"], ["dal 1.jpg", 5, 1, "problems", 1, 72]),
    )
    late, ill, stray = read
    assert (late.id, late.submission.text, late.submission.photos) == ("71", "Late", [])
    assert (ill.submission.text, ill.submission.photos) == ("Vomiting\nFever", [JPEG])
    assert ill.submission.metadata == {"district": "Gaya", "children_ill": 12}
    assert (len(read), stray.submission.text, stray.sheet) == (3, "Lizard", "problems")
    assert "submission is not in the file" in stray.warnings[0]


def test_odks_repeat_files_and_media_are_found_beside_the_form(sheet, tmp_path):
    put(tmp_path, "media/17.jpg", JPEG)
    put(tmp_path, "f-problems.csv", "complaint,PARENT_KEY,KEY\nRat,uuid:a,uuid:a/problems[1]\n")
    put(tmp_path, "f-pics.csv", "photo,PARENT_KEY,KEY\n17.jpg,uuid:a/problems[1],x\n")
    put(tmp_path, "f-old.csv", ODK + ",Cold,uuid:z,uuid:z,0,,0\n")
    put(tmp_path, "f-old-problems.csv", "complaint,PARENT_KEY,KEY\nRaw,uuid:z,y\n")
    [row] = sheet(ODK + ",Late,uuid:a,uuid:a,1,,0\n", "f.csv")
    assert (row.submission.text, row.submission.photos) == ("Late\nRat", [JPEG])


def test_kobos_repeat_groups_are_read_from_json_too(sheet):
    problems = [{"p/complaint": text, "p/children_ill": "4"} for text in ("Rat", "Vomiting")]
    [row] = sheet(json.dumps({"_id": 7, "_uuid": "u", "p": problems}), "a.jsonl")
    assert (row.submission.text, row.submission.metadata) == ("Rat\nVomiting", {"children_ill": 8})


def test_commcares_repeat_sheet_joins_its_form(book):
    [row] = book(
        Forms=[["number", "formid"], [0, "f1"]],
        Repeat=[["number", "number__0", "number__1", "form.complaint"], ["0.0", 0, 0, "Rat"]],
    )
    assert (row.id, row.submission.text) == ("f1", "Rat")


def test_no_submission_gets_anothers_photo_of_the_same_name(sheet, tmp_path):
    for path in ("attachments/u1/image.jpg", "attachments/first/image.jpg", "image.jpg"):
        put(tmp_path, path, JPEG + path.encode())
    one, edited, none = sheet(
        "Photo,_id,_uuid,meta/rootUuid\n"
        "image.jpg,1,u1,uuid:u1\nimage.jpg,2,u2,uuid:first\nimage.jpg,3,u3,uuid:u3\n"
    )
    assert one.submission.photos == [JPEG + b"attachments/u1/image.jpg"]
    assert edited.submission.photos == [JPEG + b"attachments/first/image.jpg"]
    assert none.submission.photos == []
    assert "named by several submissions" in none.submission.photo_errors[0]
