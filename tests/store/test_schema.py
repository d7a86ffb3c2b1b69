import base64
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from sqlalchemy import text

from thali.domain.errors import SetupError
from thali.pipeline import upgrade
from thali.settings import Settings
from thali.store.store import Store
from thali_schema.complaints import Submission
from thali_schema.db import migrate, tables


def test_the_migrations_build_the_declared_tables(rig):
    with rig.store.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        assert migrate.current_revision(connection) == migrate.HEAD


def test_a_schema_that_is_behind_or_ahead_is_named(tmp_path, empty_database_url):
    with closing(Store(Settings.isolated(tmp_path, database_url=empty_database_url))) as store:
        with pytest.raises(SetupError, match="thali migrate"):
            store.check_schema()
        upgrade.migrate(store)
        with store.write() as connection:
            connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        with pytest.raises(SetupError, match="later release"):
            upgrade.migrate(store)


@pytest.mark.parametrize(
    ("given_fields", "stored"),
    [
        ({"school_id": 9150101001}, {"school_id": "09150101001"}),
        ({"school_id": 10150101001.0}, {"school_id": "10150101001"}),
        ({"children_ill": " 12 "}, {"children_ill": 12}),
        ({"children_ill": "many"}, {"children_ill": "many"}),
        ({"a": float("nan"), "b": None, "c": " ", "d": False}, {"d": False}),
        ({"code": 10**30}, {"code": str(10**30)}),
    ],
)
def test_metadata_is_stored_in_one_spelling(given_fields, stored):
    assert Submission(text="x", metadata=given_fields).metadata == stored


anything = st.text(st.characters(), max_size=8)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | anything


@settings(derandomize=True, max_examples=200, database=None)
@given(anything, anything, st.dictionaries(anything, scalars, max_size=3), st.binary(max_size=9))
def test_a_valid_submission_survives_the_wire_unchanged(complaint_id, words, fields, photo):
    try:
        sent = Submission(id=complaint_id, text=words, metadata=fields, photos=[photo])
    except ValidationError:
        return
    assert Submission.model_validate_json(sent.model_dump_json()) == sent


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize("size", [766, 767, 768])
def test_a_photo_is_read_from_each_spelling_of_base64(encode, size):
    data = (bytes(range(256)) * 3)[:size]
    written = encode(data).decode()
    for photo in (written, written.rstrip("=\n"), f"data:image/jpeg;base64,{written}"):
        assert list(Submission(photos=[photo]).photos) == [data]
