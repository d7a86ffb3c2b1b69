import random

import pytest
from sqlalchemy import text

from tests.support.rig import open_rig
from thali.domain.errors import Unavailable
from thali.store import complaints
from thali.store.media import blobs


@pytest.fixture
def on_postgres(postgres, tmp_path):
    url = postgres.new_database()
    ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{}'"
    with open_rig(tmp_path, url) as rig:
        yield rig, lambda: postgres.execute(ending.format(url.rpartition("/")[2]))


def test_connections_that_were_ended_while_idle_cost_no_request(on_postgres):
    rig, end_connections = on_postgres
    rig.send("first", text="No egg")
    rig.complaint("first")
    end_connections()
    assert rig.send("second", text="No milk") == "created"
    assert rig.complaint("second").text == "No milk"


def test_a_connection_lost_while_a_photo_is_read_is_an_outage(on_postgres):
    rig, end_connections = on_postgres
    with pytest.raises(Unavailable), rig.store.read() as connection:
        end_connections()
        blobs.read(connection, (1, "digest"))


def test_thalis_settings_hold_in_each_transaction_and_stay_on_no_connection(on_postgres):
    rig, _ = on_postgres
    names = ("random_page_cost", "idle_in_transaction_session_timeout")
    query = "SELECT " + ", ".join(f"current_setting('{name}')" for name in names)
    for use in (rig.store.write, rig.store.read):
        with use() as connection:
            for _ in range(2):
                assert connection.execute(text(query)).one() == ("1.1", "10min")
            session = connection.connection.dbapi_connection
        with session.cursor() as next_client:  # as behind PgBouncer
            next_client.execute(query)
            assert next_client.fetchone() == ("4", "0")
        session.rollback()


def test_only_a_redoable_transaction_does_not_wait_for_the_disk(rig):
    sqlite = rig.store.is_sqlite
    setting = text("PRAGMA synchronous" if sqlite else "SHOW synchronous_commit")
    for redoable in (False, True, False):
        with rig.store.write(redoable=redoable) as connection:
            assert (connection.scalar(setting) in (2, "on")) is not redoable


def test_a_file_comes_back_byte_for_byte_and_is_kept_when_it_is_added_again(rig):
    rig.send("c", text="No egg")
    data = b"\xff\xff\\.\n\0" + random.Random(0).randbytes(700_000) + b"\xff\xff"
    with rig.store.write() as connection:
        key = complaints.find(connection, "c").key
        blobs.add(connection, (key, "it's 100%"), data)
        blobs.add(connection, (key, "it's 100%"), b"other")
    with rig.store.read() as connection:
        assert blobs.read(connection, (key, "it's 100%")) == data
        assert blobs.read(connection, (key, "unknown")) is None
