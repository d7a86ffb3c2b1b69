"""Failed parts, the audit trail, retention, erasure on disk, and backup and restore."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from tests.support.commands import eventually
from tests.support.rig import OFFICER, jpeg
from thali.cli.main import main
from thali.domain.errors import Conflict, Erased
from thali.domain.evidence import Encoder
from thali.pipeline import amend
from thali.pools import worker
from thali.pools.maintenance.retention import Retention
from thali.pools.steps import step_for
from thali.pools.worker_group import WorkerGroup
from thali.settings import Settings, sqlite_url
from thali.store import feed
from thali.store.dialects import now
from thali_schema.complaints import Edit, Labelling
from thali_schema.db import tables
from thali_schema.words import Pool

FACTS = {"children_ill": 4}


@pytest.fixture
def rig(small_rig):
    return small_rig


def command(rig, *args):
    env = {"THALI_DATABASE_URL": rig.store.settings.database_url}
    run = CliRunner().invoke(main, [*args, "--json"], env=env, catch_exceptions=False)
    assert run.exit_code == 0, run.output
    return [json.loads(line) for line in run.stdout.splitlines()], run.stderr


class Buggy(Encoder):
    batch_limit = 8

    def __init__(self, real):
        self.real = real

    def encode(self, contents):
        assert all(content.metadata != FACTS for content in contents)
        return self.real.encode(contents)

    def score(self, batch):
        assert all(evidence.content.metadata != FACTS for evidence in batch)
        return self.real.score(batch)


@pytest.mark.parametrize("pool", [Pool.METADATA, Pool.FUSION])
def test_failed_parts_are_listed_and_succeed_when_retried_after_a_fix(rig, pool):
    rig.runners[pool] = rig.new_runner(pool, Buggy)
    rig.send("c", metadata=FACTS)
    rig.send("junk", photos=[b"no photo"])
    rig.work()
    assert rig.result("c").severity is None
    listed, _ = command(rig, "failed")
    assert [(row["complaint_id"], row["pool"]) for row in listed] == [
        ("c", pool),
        ("junk", "image"),
    ]

    rig.runners[pool] = rig.new_runner(pool)
    _, said = command(rig, "failed", "--retry")
    assert "Queued again: 1." in said
    assert "Cannot be retried: 1" in said
    rig.work()
    assert rig.result("c").severity == "critical"
    assert command(rig, "failed", "c")[0] == []


def test_the_audit_trail_names_who_did_what_and_none_of_the_content(rig):
    rig.send("c", text="Asha was ill")
    amend.edit(rig.store, rig.wake, OFFICER, "c", Edit(text="Asha fell ill"))
    amend.label(rig.store, OFFICER, "c", Labelling(severity="high", note="Asha's mother rang"))
    amend.erase(rig.store, OFFICER, "c")
    trail, _ = command(rig, "audit", "c")
    assert [(row["actor"], row["action"]) for row in trail] == [
        ("officer", action) for action in ("edit", "label", "erase")
    ]
    assert "Asha" not in str(trail)
    assert command(rig, "audit", "--since", "2999-01-01")[0] == []


def test_a_fusion_worker_sees_to_retention(new_rig, monkeypatch):
    monkeypatch.setattr(worker, "_RETENTION_SECONDS", 0.1)
    with new_rig(retention_days=1e-6) as rig:
        rig.send("c", metadata=FACTS)
        with WorkerGroup(rig.store, [step_for(rig.store, Pool.FUSION)], lazy=True):
            [last] = eventually(rig.feed)
        assert (last.complaint_id, last.status) == ("c", "erased")


def test_retention_is_off_by_default_and_erases_only_what_is_old(rig, monkeypatch):
    monkeypatch.delenv("THALI_RETENTION_DAYS", raising=False)
    assert Settings.from_environment().retention_days is None
    rig.send("old", metadata=FACTS)
    with rig.store.write() as connection:
        connection.execute(update(tables.complaints).values(received_at=now(-31 * 86_400)))
    rig.send("new", metadata=FACTS)
    Retention(rig.store, days=30).erase_some()
    rig.work()
    assert {r.complaint_id: r.status for r in rig.feed()} == {"old": "erased", "new": "complete"}
    with pytest.raises(Erased):
        rig.complaint("old")
    assert command(rig, "audit", "old")[0][0]["actor"] == "retention"


def test_after_erasure_no_sqlite_file_holds_the_words_or_the_photo(new_rig, tmp_path):
    def on_disk():
        files = b"".join(file.read_bytes() for file in tmp_path.glob("thali.db*"))
        return b"Zarina" in files, b"a mark in the photo" in files

    with new_rig() as rig:
        rig.send("c", metadata={"name": "Zarina"}, photos=[jpeg() + b"a mark in the photo"])
        rig.work()
        assert on_disk() == (True, True)
        amend.erase(rig.store, OFFICER, "c")
        assert on_disk() == (False, False)


def restored_copy(database_url, folder, request):
    """With the commands that docs/operations.md gives."""
    folder.mkdir()
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as source:
            source.execute("VACUUM INTO ?", [str(folder / "thali.db")])
        return sqlite_url(folder)
    postgres, dump = request.getfixturevalue("postgres"), folder / "thali.dump"
    copy = postgres.new_database()
    subprocess.run([postgres.programs / "pg_dump", "-Fc", "-f", dump, database_url], check=True)
    subprocess.run([postgres.programs / "pg_restore", "--no-owner", "-d", copy, dump], check=True)
    return copy


def cursor_at_head(rig):
    with rig.store.read() as connection:
        return feed.cursor_at(connection, feed.head(connection))


def poll(rig, cursor):
    with rig.store.read() as connection:
        position = feed.position_of(connection, cursor)
    return [result.complaint_id for result in rig.feed(position)]


def test_a_restored_backup_finishes_its_work_and_refuses_cursors_from_the_lost_time(
    rig, new_rig, database_url, tmp_path, request
):
    rig.send("scored", metadata=FACTS)
    rig.work()
    earlier = cursor_at_head(rig)
    rig.send("waiting", photos=[jpeg()])
    copy = restored_copy(database_url, tmp_path / "backup", request)
    rig.send("lost", metadata=FACTS)
    rig.work()
    later = cursor_at_head(rig)

    with new_rig(copy) as restored:
        with pytest.raises(Conflict, match="restore"):
            poll(restored, later)
        restored.work()
        for n in range(3):  # the feed grows past the later cursor
            restored.send(f"new-{n}", metadata=FACTS)
            restored.work()
        with pytest.raises(Conflict, match="restore"):
            poll(restored, later)
        assert poll(restored, earlier) == ["waiting", "new-0", "new-1", "new-2"]
        assert restored.send("lost", metadata=FACTS) == "created"
    assert poll(rig, later) == []
