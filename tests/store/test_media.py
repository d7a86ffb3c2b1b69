"""Against a real S3 server."""

import socket

import pytest
from botocore.stub import Stubber
from sqlalchemy import delete

from tests.support.commands import eventually, free_port
from tests.support.rig import OFFICER, jpeg
from tests.support.s3 import LIMITED
from thali.domain.errors import NotFound, SetupError, Unavailable
from thali.pipeline import amend, retry
from thali.store import failures, photos
from thali.store.media import blobs
from thali.store.media.s3 import Bucket
from thali_schema.db import tables

pytestmark = pytest.mark.system

RED, GREEN = jpeg("red"), jpeg("green")


@pytest.fixture
def rig(small_rig):
    return small_rig


@pytest.fixture
def address(s3, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    return s3.new_store()


def files_in_database(rig):
    with rig.store.read() as connection:
        return blobs.count(connection)


def send_to_bucket(rig, complaint_id, *sent):
    rig.send(complaint_id, photos=list(sent))
    eventually(lambda: not files_in_database(rig))


def image_part(rig, complaint_id):
    part = rig.result(complaint_id).modalities["image"]
    return part.state, part.error


def test_a_photo_moves_to_the_bucket_and_erasure_removes_it(new_rig, database_url, s3, address):
    with new_rig(database_url, photo_store=address) as rig:
        send_to_bucket(rig, "c", RED, GREEN)
        assert len(s3.names(address)) == 2
        rig.work()
        assert image_part(rig, "c") == ("done", None)
        amend.erase(rig.store, OFFICER, "c")
        assert s3.names(address) == []
        rig.store.photos.uploader.delete_marked()
        assert files_in_database(rig) == 2, "the orders must outlast an upload that is under way"
        rig.store.photos.uploader.delete_marked(grace_seconds=-1)
        assert files_in_database(rig) == 0


def test_a_key_that_is_limited_to_its_folder_is_enough(new_rig, s3, address, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", LIMITED)
    with pytest.raises(Unavailable, match="AccessDenied"):
        Bucket(address).check()
    with new_rig(photo_store=(own := f"s3://photos/{LIMITED}")) as rig:
        rig.store.photos.bucket.check()
        send_to_bucket(rig, "c", RED)
        rig.work()
        assert image_part(rig, "c") == ("done", None)
        amend.erase(rig.store, OFFICER, "c")
        assert s3.names(own) == []


def test_a_denied_file_is_missing_only_if_the_folder_does_not_list_it(address):
    bucket = Bucket(address)
    with Stubber(bucket._client) as answers:
        for listing in ({}, {"Contents": [{"Key": "1-digest"}]}):
            answers.add_client_error("get_object", "AccessDenied", http_status_code=403)
            answers.add_response("list_objects_v2", listing)
        assert bucket.get(1, "digest") is None
        with pytest.raises(Unavailable):
            bucket.get(1, "digest")


def test_an_upload_that_lands_after_the_erasure_is_deleted(new_rig, s3, address, monkeypatch):
    with new_rig() as plain, new_rig(photo_store=address) as rig:
        plain.send("c", photos=[RED])
        upload = rig.store.photos.bucket.put

        def erase_then_upload(*given):
            amend.erase(rig.store, OFFICER, "c")
            upload(*given)

        monkeypatch.setattr(rig.store.photos.bucket, "put", erase_then_upload)
        with rig.store.read() as connection:
            [name] = blobs.files(connection, 1)
        rig.store.photos.uploader.move(name)
        assert s3.names(address) == []


def test_while_s3_is_away_new_photos_are_scored_and_erasure_is_made_good(
    new_rig, s3, address, monkeypatch
):
    with new_rig(photo_store=address) as rig:
        send_to_bucket(rig, "old", RED)
        send_to_bucket(rig, "erased", GREEN)
    with monkeypatch.context() as patch, new_rig(photo_store=address) as cut_off:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        amend.erase(cut_off.store, OFFICER, "erased")
        assert cut_off.send("new", photos=[GREEN]) == "created"
        with pytest.raises(Unavailable, match="photo store"):
            cut_off.work()
        cut_off.work()
        assert (image_part(cut_off, "new"), cut_off.result("old")) == (("done", None), None)
    assert len(s3.names(address)) == 2
    with new_rig(photo_store=address) as rig:
        rig.let_time_pass()
        rig.work()
        assert image_part(rig, "old") == ("done", None)
        rig.store.photos.uploader.delete_marked(grace_seconds=-1)
        assert len(s3.names(address)) == 1


def test_a_missing_photo_fails_alone_and_is_retried_once_it_is_back(new_rig, address):
    with new_rig(photo_store=address) as rig:
        send_to_bucket(rig, "c", RED, GREEN)
        send_to_bucket(rig, "next", RED)
        with rig.store.read() as connection:
            red = photos.shown(photos.load(connection, [1])[1])[0]
            rig.store.photos.bucket.delete(1, red.digest)
            with pytest.raises(NotFound, match="missing"):
                rig.store.photos.numbered(connection, 1, 0)
        rig.work()
        missing = "photo 0: the file is missing from the photo store"
        assert (image_part(rig, "c"), rig.result("c").needs_review) == (("done", missing), True)
        assert image_part(rig, "next") == ("done", None)

        rig.store.photos.bucket.put(1, red.digest, RED)
        with rig.store.read() as connection:
            found = failures.find(connection)
        assert retry.retry(rig.store, found) == 1
        rig.work()
        assert image_part(rig, "c") == ("done", None)


def test_a_photo_that_is_missing_from_the_database_does_not_block_its_queue(rig):
    rig.send("c", photos=[RED])
    with rig.store.write() as connection:
        connection.execute(delete(tables.photo_files))
    rig.send("next", photos=[GREEN])
    rig.work()
    assert [image_part(rig, each)[0] for each in ("c", "next")] == ["failed", "done"]


@pytest.mark.parametrize("wrong", ["database", "s3://photos/elsewhere"])
def test_a_worker_with_the_wrong_store_says_so_and_fails_no_part(new_rig, address, wrong):
    with new_rig(photo_store=address) as rig, new_rig(photo_store=wrong) as misled:
        send_to_bucket(rig, "c", RED)
        for _ in range(5):
            with pytest.raises(Unavailable, match="THALI_PHOTO_STORE differs"):
                misled.work()
            rig.let_time_pass()
        rig.work()
        assert image_part(rig, "c") == ("done", None)


def test_without_a_key_no_metadata_service_is_asked_for_one(address, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        endpoint = f"http://127.0.0.1:{stand_in.getsockname()[1]}"
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", endpoint)
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(Unavailable, match="credentials"):
            Bucket(address).check()
        stand_in.setblocking(False)
        with pytest.raises(BlockingIOError):
            stand_in.accept()


def test_a_key_in_the_address_is_refused_without_being_shown():
    with pytest.raises(SetupError, match="AWS_ACCESS_KEY_ID") as refusal:
        Bucket("s3://me:hunter2@photos")
    assert "hunter2" not in str(refusal.value)
