"""Which errors are waited for, and which fail their row."""

import pytest
from sqlalchemy import exc, text

from thali.domain.errors import Unavailable
from thali.store import failures
from thali.store.outages import DiskFull

on_postgres = pytest.mark.parametrize("database_kind", ["postgres"])
on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


def run(rig, *statements):
    with rig.store.write() as connection:
        for statement in statements:
            connection.execute(text(statement))


def raising(state):
    return f"RAISE EXCEPTION 'refused' USING ERRCODE = '{state}'"


def test_a_row_that_the_database_refuses_is_set_aside_alone(rig):
    trigger = "CREATE TRIGGER refuse BEFORE INSERT ON vectors FOR EACH ROW"
    trigger += " WHEN (NEW.complaint_key = 2)"
    if rig.store.is_sqlite:
        run(rig, f"{trigger} BEGIN SELECT json('{{'); END")
    else:
        function = f"RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {raising('54000')}; END $$"
        run(rig, f"CREATE FUNCTION refuse() {function}", f"{trigger} EXECUTE FUNCTION refuse()")
    for each in ("before", "bad", "after"):
        rig.send(each, metadata={"children_ill": 4})
    rig.work()
    with rig.store.read() as connection:
        assert [failure.complaint_id for failure in failures.find(connection)] == ["bad"]
    assert rig.result("bad").needs_review
    assert [rig.result(each).severity for each in ("before", "after")] == ["critical"] * 2


@on_postgres
def test_postgres_names_its_outages_by_their_state(rig):
    def error_for(state):
        with pytest.raises((Unavailable, exc.DBAPIError)) as raised:
            run(rig, f"DO $$ BEGIN {raising(state)}; END $$")
        return raised.value

    for outage in ("40P01", "40001", "57014", "55P03", "53200", "25006", "58030", "XX001"):
        assert isinstance(error_for(outage), Unavailable)
    for of_data in ("54000", "54001", "22001", "22P05", "23505", "P0001", "27000"):
        assert isinstance(error_for(of_data), exc.DBAPIError)
    assert isinstance(error_for("53100"), DiskFull)


@on_sqlite
def test_a_missing_table_or_a_read_only_file_is_no_rows_fault(rig):
    with pytest.raises(Unavailable, match="no such table"):
        run(rig, "SELECT * FROM gone")
    with pytest.raises(Unavailable, match="readonly"):
        run(rig, "PRAGMA query_only = ON", "DELETE FROM workers")
