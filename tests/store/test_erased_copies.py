"""The places where a database keeps content that no query of the tables shows."""

import sqlite3
from contextlib import closing

import psycopg2
import pytest
from sqlalchemy import event, exc, text

from tests.support.commands import eventually
from tests.support.rig import OFFICER
from thali.pipeline import amend, upgrade
from thali.pools.doctor import run_checks
from thali.store import postgres_privacy, sqlite_log
from thali.store.scope import EVERYWHERE
from thali.triage import officer_queue
from thali_schema.complaints import ComplaintFilter

on_postgres = pytest.mark.parametrize("database_kind", ["postgres"])


@pytest.mark.parametrize("restart", [False, True])
def test_erased_words_leave_sqlite_once_a_reader_has_gone(new_rig, tmp_path, monkeypatch, restart):
    def on_disk():
        return any(b"Zarina" in file.read_bytes() for file in tmp_path.glob("thali.db*"))

    monkeypatch.setattr(sqlite_log, "_RETRY_SECONDS", 0.05)
    with new_rig() as rig, closing(sqlite3.connect(tmp_path / "thali.db")) as reader:
        rig.send("c", metadata={"name": "Zarina"})
        reader.executescript("BEGIN; SELECT * FROM complaints")
        amend.erase(rig.store, OFFICER, "c")
        assert rig.send("next", text="No egg") == "created"
        assert on_disk()
        if restart:
            rig.store.close()
        with new_rig() if restart else closing(rig.store):
            reader.rollback()
            eventually(lambda: not on_disk(), 20)


def privacy_findings(monkeypatch, url):
    monkeypatch.setenv("THALI_DATABASE_URL", url)
    return " ".join(f"{c.says} → {c.cure}" for c in run_checks("cpu") if c.subject == "privacy")


def run(rig, statement):
    with rig.store.write() as connection:
        found = connection.execute(text(statement))
        return found.scalars().all() if found.returns_rows else None


@on_postgres
def test_a_statement_that_fails_leaves_no_text_in_postgress_log(rig, postgres, monkeypatch):
    run(rig, "ALTER TABLE complaints ADD CONSTRAINT refuses_all CHECK (false)")
    with pytest.raises(exc.IntegrityError):
        rig.send("c", text="Yasmeen fainted")
    assert "refuses_all" in postgres.process.output
    assert "Yasmeen" not in postgres.process.output

    url = rig.store.settings.database_url
    assert privacy_findings(monkeypatch, url) == ""
    postgres.execute(f"ALTER DATABASE {rig.store.url.database} SET log_statement = 'mod'")
    assert "log_statement = none" in privacy_findings(monkeypatch, url)


def test_an_ordinary_owner_drops_older_samples_and_is_told_of_the_log(
    postgres, new_rig, monkeypatch
):
    def sampled():
        run(rig, "ANALYZE")
        query = "SELECT tablename || '.' || attname FROM pg_stats s WHERE s::text ILIKE '%zarina%'"
        return set(run(rig, query))

    postgres.execute("CREATE ROLE ordinary LOGIN")
    postgres.execute("CREATE DATABASE ordinary OWNER ordinary")
    url = postgres.url("ordinary").replace("thali@", "ordinary@")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(postgres_privacy, "protect", lambda _: None)
        with new_rig(url) as rig:
            for each in "abc":
                rig.send(each, text="Zarina was ill", metadata={"name": "Zarina"})
                rig.edit(each, text="Zarina fell ill")
                rig.label(each, "high", note="Zarina's mother rang")
                rig.act(each, "note", note="Saw Zarina")
            assert {"complaints.text", "notes.text", "summaries.words"} <= sampled()
    assert "samples of" in privacy_findings(monkeypatch, url)
    with closing(psycopg2.connect(url)) as own, own, own.cursor() as cursor:
        cursor.execute("CREATE VIEW mine AS SELECT text FROM notes")

    with new_rig(url) as rig:
        assert sampled() == {"notes.text"}
        assert "samples of notes.text →" in privacy_findings(monkeypatch, url)
        run(rig, "DROP VIEW mine")
        upgrade.migrate(rig.store)
        assert sampled() == set()
    found = privacy_findings(monkeypatch, url)
    assert "log_min_error_statement = panic" in found
    assert "samples" not in found


@on_postgres
def test_dropping_samples_leaves_photos_and_vectors_uncompressed(rig):
    query = "SELECT attrelid::regclass::text FROM pg_attribute WHERE attstorage = 'e'"
    assert set(run(rig, query)) == {"photo_files", "vectors", "model_files"}


@on_postgres
def test_search_uses_its_index_with_no_samples_of_the_words(rig):
    shelf = officer_queue.OPEN[0]
    run(
        rig,
        f"""INSERT INTO complaints (id, sender, received_at, metadata, urgent, band, waiting_since)
            SELECT n, 's', now(), '{{}}', false, {int(shelf.band)}, now()
            FROM generate_series(1, 5000) n;
        INSERT INTO summaries (complaint_key, version, day, named_on, shelf, words)
            SELECT key, 1, now(), now(), '',
                format('rice word%s _%s%s', key, band, progress)::tsvector
            FROM complaints;
        SELECT gin_clean_pending_list('summaries_by_word'); ANALYZE complaints, summaries""",
    )
    wanted = officer_queue.Selection(EVERYWHERE, [shelf], ComplaintFilter(), search="word4999")
    sent = []
    with rig.store.read() as connection:
        event.listen(connection, "after_cursor_execute", lambda _, c, *a: sent.append(c.query))
        assert len(officer_queue.read(connection, wanted, officer_queue.Reading(shelf, 50))) == 1
        query = sent[-1].decode().rpartition(";")[2]
        plan = connection.exec_driver_sql(f"EXPLAIN {query}").scalars().all()
    assert "summaries_by_word" in str(plan)
    assert "Seq Scan" not in str(plan)
