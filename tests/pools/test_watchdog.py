"""Stuck and slow batches, and what an outage may cost."""

import hashlib
import sys
import threading
from itertools import count
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from tests.support.commands import eventually
from tests.support.rig import jpeg
from thali.decoding.pool import Decoders
from thali.domain.errors import DeviceFault, SetupError, Unavailable
from thali.domain.evidence import Encoder
from thali.pools.batch_runner import RunningBatch
from thali.pools.maintenance import watchdog
from thali.store import claims, jobs
from thali_schema.db import tables
from thali_schema.words import Pool


@pytest.fixture
def rig(small_rig):
    return small_rig


def claim(rig, pool):
    with rig.store.write() as connection:
        return RunningBatch(
            claims.claim(connection, pool, 8, 600), threading.get_ident(), unit_seconds=0.3
        )


def seconds_until_stuck(rig, running, monkeypatch, tick=1, cpu_share=1.0, crowded=False):
    """On a clock of the test's own; None if it is still patient after 1,000 ticks."""
    wall, cpu = count(0, tick), count(0, tick * cpu_share)
    clock = SimpleNamespace(monotonic=wall.__next__, process_time=cpu.__next__)
    monkeypatch.setattr(watchdog, "time", clock)
    monkeypatch.setattr(watchdog, "_waits_for_a_core", lambda: crowded)
    watcher = watchdog.Watchdog(rig.store)
    return next((n * tick for n in range(1000) if watcher.is_stuck(running)), None)


@pytest.mark.parametrize("cpu_share", [0, 1], ids=["hanging", "spinning"])
def test_an_ordinary_batch_is_stuck_within_a_minute(new_rig, monkeypatch, cpu_share):
    with new_rig() as rig:
        for n in range(4):
            rig.send(f"c{n}", photos=[jpeg(size=(1600, 1200))])
        assert 15 < seconds_until_stuck(rig, claim(rig, Pool.IMAGE), monkeypatch, 1, cpu_share) < 60


def test_only_the_image_pool_may_wait_for_a_decoder(new_rig, monkeypatch):
    with new_rig() as rig:
        rig.send("c", text="lunch", photos=[jpeg()])
        monkeypatch.setattr(Decoders, "busy", True)
        assert seconds_until_stuck(rig, claim(rig, Pool.IMAGE), monkeypatch, cpu_share=0) is None
        assert seconds_until_stuck(rig, claim(rig, Pool.TEXT), monkeypatch, cpu_share=0)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_thread_that_computes_is_seen_to_want_a_core():
    computing = threading.Thread(target=hashlib.pbkdf2_hmac, args=("sha256", b"", b"", 2_000_000))
    computing.start()
    assert eventually(watchdog._waits_for_a_core, 10, pause=0.001)
    computing.join()
    assert eventually(lambda: not watchdog._waits_for_a_core())


def test_time_that_was_not_the_batchs_own_does_not_count(new_rig, monkeypatch):
    with new_rig() as rig:
        rig.send("c", metadata={"name": "c"})
        running = claim(rig, Pool.METADATA)
        alone = seconds_until_stuck(rig, running, monkeypatch)
        assert seconds_until_stuck(rig, running, monkeypatch, cpu_share=0.25) > 3 * alone
        assert seconds_until_stuck(rig, running, monkeypatch, tick=600, cpu_share=0) > 600
        assert seconds_until_stuck(rig, running, monkeypatch, cpu_share=0.01, crowded=True) is None
        with rig.store.read():
            assert seconds_until_stuck(rig, running, monkeypatch) is None


class Rigged(Encoder):
    batch_limit = 8

    def __init__(self, real, before):
        self.real, self.before = real, before

    def encode(self, contents):
        self.before([content.metadata.get("name") for content in contents])
        return self.real.encode(contents)


def rigged(rig, before):
    rig.runners[Pool.METADATA] = rig.new_runner("metadata", lambda real: Rigged(real, before))


def test_outages_of_the_database_count_as_no_attempts(rig, monkeypatch):
    def refuse(**_):
        raise Unavailable("the database is unavailable")

    def go_down(names):
        if "c" in names:
            monkeypatch.setattr(rig.store, "write", refuse)

    rigged(rig, go_down)
    rig.send("c", metadata={"name": "c"})
    for _ in range(5):
        with pytest.raises(Unavailable):
            rig.runners[Pool.METADATA].work()
        monkeypatch.undo()
        rig.let_time_pass()
    with rig.store.read() as connection:
        assert max(connection.scalars(select(tables.jobs.c.attempts))) == 1


def test_a_part_that_always_upsets_a_working_device_is_set_aside_alone(rig):
    def upset(names):
        if "b" in names:
            raise DeviceFault("device-side assert triggered")

    for name in "abc":
        rig.send(name, metadata={"name": name})
    for _ in range(3):
        rigged(rig, upset)
        with pytest.raises(DeviceFault):
            rig.work()
    rig.work()
    states = [rig.result(name).modalities["metadata"].state for name in "abc"]
    assert states == ["done", "failed", "done"]


def test_a_schema_that_changes_under_a_worker_ends_it_and_fails_no_part(new_rig, postgres):
    def rename(old, new):
        with rig.store.write() as connection:
            connection.exec_driver_sql(f"ALTER TABLE vectors RENAME {old} TO {new}")

    with new_rig(postgres.new_database()) as rig:
        rig.send("c", metadata={"name": "c"})
        rename("spans", "stretches")
        for _ in range(5):
            with pytest.raises(SetupError, match="UndefinedColumn"):
                rig.work()
        rename("stretches", "spans")
        rig.work()
        assert rig.result("c").modalities["metadata"].state == "done"


def test_a_worker_that_cannot_even_set_a_part_aside_ends(new_rig, monkeypatch):
    with new_rig() as rig:
        rig.send("c", metadata={"name": "c"})
        monkeypatch.setattr(jobs, "settle", None)
        with pytest.raises(TypeError):
            for _ in range(10):
                rig.runners[Pool.METADATA].work()
