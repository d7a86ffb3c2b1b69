import os

import pytest

from thali_client.files import ReadOptions, Sheet
from thali_client.files.attachments import load_attachments
from thali_schema import limits

JPEG = b"\xff\xd8\xff\xe0 the start of a photo"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "inbox"
    (folder / "photos").mkdir(parents=True)
    (folder / "photos" / "good.jpg").write_bytes(JPEG)
    (tmp_path / "private.jpg").write_bytes(JPEG + b", private")
    return folder


def read(folder, cell, **options):
    (folder / "a.csv").write_text(f"text,photo\nNo egg,{cell}\n")
    [row] = Sheet(folder / "a.csv", ReadOptions(**options))
    return row


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.jpg", "was not found"),
        ("../private.jpg", "is outside"),
        ("{parent}/private.jpg", "is outside"),
        ("link.jpg", "is outside"),
        ("linked/private.jpg", "is outside"),
        ("../inbox-2/a.jpg", "is outside"),
        ("a.csv", "is not a JPEG"),
        ("huge.jpg", "larger than 25 MB"),
        ("pipe.jpg", "was not found"),
        ("https://example.invalid/a.jpg", "is a web address"),
    ],
)
def test_an_unusable_photo_is_reported_and_costs_nothing_else(folder, name, cause):
    (folder / "link.jpg").symlink_to(folder.parent / "private.jpg")
    (folder / "linked").symlink_to(folder.parent)
    (folder / "huge.jpg").write_bytes(JPEG)
    os.truncate(folder / "huge.jpg", limits.PHOTO_BYTES + 1)
    os.mkfifo(folder / "pipe.jpg")
    row = read(folder, name.format(parent=folder.parent) + r" | photos\good.jpg")
    assert (row.submission.text, row.submission.photos) == ("No egg", [JPEG])
    [error] = row.submission.photo_errors
    assert cause in error
    assert row.warnings == (error,)


def test_photos_are_found_in_the_named_folder_and_beside_the_file(folder):
    row = read(folder, "private.jpg|photos/good.jpg", photos=folder.parent)
    assert row.submission.photos == [JPEG + b", private", JPEG]


def test_photos_past_the_limit_are_reported(folder):
    row = read(folder, "|".join(["photos/good.jpg"] * 12))
    assert len(row.submission.photos) == limits.PHOTOS
    assert row.submission.photo_errors == ["only the first 10 of 12 photos are taken"]


def test_a_photo_that_turns_up_later_keeps_the_rows_id(folder):
    before = read(folder, "late.jpg")
    (folder / "late.jpg").write_bytes(JPEG)
    after = read(folder, "late.jpg")
    assert (after.id, after.submission.photos) == (before.id, [JPEG])


def test_every_ordinary_photo_format_is_let_through(shared_data):
    folder = (shared_data / "photo-forms").resolve()
    errors = {
        path.name: load_attachments([path.name], [], [folder])["photo_errors"]
        for path in folder.iterdir()
    }
    assert [name for name, found in errors.items() if found] == ["index.csv"]
