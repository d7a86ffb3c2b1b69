"""Each fault of an installation gets one line, with its cure."""

import sqlite3

import pytest
from click.testing import CliRunner
from sqlalchemy import event

from thali.cli.main import main
from thali.domain.errors import SetupError, Unavailable
from thali.pools import doctor, home_lock
from thali.settings import Settings
from thali.status.summary import checked_status
from thali.store import database
from thali.store.store import Store


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("THALI_HOME", str(tmp_path))
    monkeypatch.delenv("THALI_DATABASE_URL", raising=False)


def refusal(*args):
    run = CliRunner().invoke(main, args, catch_exceptions=False)
    [line] = run.stderr.splitlines()
    assert run.exit_code == 2
    return line


def diagnosis():
    return "\n".join(f"{check.says} → {check.cure}" for check in doctor.run_checks("cpu"))


def test_a_full_disk_is_named_in_place_of_the_workers_that_it_silences(new_rig, monkeypatch):
    def with_a_quota(url, unlimited=database._sqlite):
        engine = unlimited(url)
        event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA max_page_count = 1"))
        return engine

    with new_rig() as rig:
        assert "no image worker is alive" in checked_status(rig.store).findings[0].cause
    monkeypatch.setattr(database, "_sqlite", with_a_quota)
    with new_rig() as rig:
        with pytest.raises(Unavailable, match="disk is full"):
            for n in range(100):
                rig.send(f"c{n}", text="rice " * 4000)
        for store in (rig.store, Store(rig.store.settings)):  # the second has tried no write
            [finding] = checked_status(store).findings
            assert finding.cause == "the database's disk is full"
    assert "disk is full → free some space" in (said := diagnosis())
    assert "worker" not in said.partition("disk is full")[2]


def test_an_old_sqlite_is_refused_before_a_file_is_made(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "needs 3.35 or later: use a newer Python" in refusal("migrate")
    assert "needs 3.35 or later → use a newer Python" in diagnosis()
    assert not list(tmp_path.iterdir())


def test_a_role_that_may_not_create_or_read_tables_is_told_what_to_do(
    postgres, new_rig, monkeypatch
):
    postgres.execute("CREATE ROLE guest LOGIN")
    url = postgres.new_database()
    with Store(Settings(THALI_DATABASE_URL=url)).write() as owner:
        owner.exec_driver_sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # as since Postgres 15
    monkeypatch.setenv("THALI_DATABASE_URL", url.replace("thali@", "guest@"))
    cure = "GRANT USAGE, CREATE ON SCHEMA public TO guest"
    assert cure in refusal("migrate")
    assert cure in diagnosis()
    with pytest.raises(SetupError, match=cure):  # what the API answers to `thali status`
        Store(Settings()).check_schema()
    with new_rig(url):
        assert "the role that owns thali's tables" in refusal("migrate")


def test_a_second_serve_on_one_home_is_refused_and_leaves_the_firsts_address():
    settings = Settings()
    with home_lock.held(settings):
        settings.server_url_file.write_text("http://127.0.0.1:8123")
        running = f"is already running in {settings.home} (at http://127.0.0.1:8123)"
        assert running in refusal("serve", "--port", "0")
        assert running in diagnosis()
    assert settings.server_url_file.read_text() == "http://127.0.0.1:8123"
    assert "already running" not in diagnosis()
