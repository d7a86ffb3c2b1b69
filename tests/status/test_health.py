"""What workers, status and the doctor say, in this process."""

import threading

import pytest
from click.testing import CliRunner
from sqlalchemy import update

from tests.support.commands import eventually, free_port
from tests.support.rig import shared_encoder
from thali.cli.main import main
from thali.domain.errors import SetupError
from thali.domain.evidence import Encoder
from thali.domain.modalities import fingerprint_for
from thali.pipeline.embed import Embed
from thali.pools import liveness
from thali.pools.waker import Waker
from thali.pools.worker_group import WorkerGroup
from thali.status.summary import service_status
from thali.store import models, workers
from thali.store.dialects import now
from thali.store.workers import Report
from thali_schema.db import tables
from thali_schema.words import Modality, Pool


@pytest.fixture
def rig(new_rig):
    with new_rig() as rig:
        yield rig


def seen(rig, pool=Pool.METADATA, for_operator=True):
    """The pool's working workers, and what is found wrong with it."""
    with rig.store.read() as connection:
        status = service_status(connection, for_operator=for_operator)
    found = "; ".join(f"{f.cause} → {f.cure}" for f in status.findings if f.pool is pool)
    return status.pools[pool].workers, found


def crew_with(rig, load):
    return WorkerGroup(rig.store, [(Embed(rig.store, Modality.METADATA, load), "cpu")])


def test_a_worker_is_not_ready_while_it_loads_and_is_healthy_while_it_is_busy(rig):
    loaded, done = threading.Event(), threading.Event()

    class Slow(Encoder):
        batch_limit = 8

        def __init__(self, spec):
            loaded.wait()
            self.real = shared_encoder(spec)

        def encode(self, contents):
            if contents[0].metadata == {"slow": True}:
                done.wait()
            return self.real.encode(contents)

    assert "no metadata worker is alive → start 'thali worker metadata'" in seen(rig)[1]
    with crew_with(rig, Slow) as group:
        try:
            eventually(lambda: "still loading" in seen(rig)[1])
            assert (seen(rig)[0], group.ready) == (0, False)
            loaded.set()
            rig.send("c", metadata={"slow": True})
            eventually(lambda: group.workers[0].runner.running and group.ready)
            assert (seen(rig), group.workers[0].report().state) == ((1, ""), "ready")
        finally:
            loaded.set(), done.set()
    assert seen(rig)[0] == 0


def test_a_worker_that_consumes_nothing_says_so_and_polls_until_it_does(rig, monkeypatch):
    monkeypatch.setattr(liveness, "_POLL_AFTER_SECONDS", 0.1)
    monkeypatch.setattr(liveness, "_DEAF_AFTER_SECONDS", 0.2)
    with crew_with(rig, shared_encoder):
        with monkeypatch.context() as patch:
            patch.setattr(Waker, "_send", lambda *_: None)
            eventually(lambda: seen(rig)[0])
            for n in range(2):  # a wake-up may have been on its way for the first
                rig.send(f"c{n}", metadata={"children_ill": 1})
                eventually(lambda: not rig.has_work("metadata"))
            eventually(lambda: "no wake-up arrives" in seen(rig)[1])
        eventually(lambda: seen(rig) == (1, ""))


def test_a_worker_that_need_not_preload_loads_nothing_for_a_mere_wake_up(rig):
    runner = rig.new_runner("metadata")
    assert (runner.work(), runner.fingerprint) == (False, None)


def test_the_last_words_of_a_worker_are_told_in_full_to_an_operator_only(rig):
    def fail(_):
        raise SetupError("cannot load the encoder: /srv/private is not there")

    with pytest.raises(SetupError), crew_with(rig, fail):
        eventually(lambda: "ended because cannot load the encoder" in seen(rig)[1])
    assert "/srv/private" in seen(rig)[1]
    assert "/srv/private" not in seen(rig, for_operator=False)[1]


def test_a_wrong_fingerprint_and_a_long_wait_without_a_gpu_are_named(rig):
    def sign_in(fingerprint):
        with rig.store.write() as connection:
            workers.beat(connection, "w", Pool.TEXT, "cpu", Report(fingerprint=fingerprint))

    sign_in("0123")
    assert "have fingerprint 0123" in seen(rig, Pool.TEXT)[1]
    with rig.store.read() as connection:
        sign_in(fingerprint_for(Pool.TEXT, models.active(connection)))
    for backfill, expected in ((True, False), (False, True)):
        rig.send(str(backfill), text="lunch", backfill=backfill)
        with rig.store.write() as connection:
            connection.execute(update(tables.jobs).values(queued_at=now(-300)))
        assert ("no GPU" in seen(rig, Pool.TEXT)[1]) is expected


def doctor(*args, **env):
    run = CliRunner().invoke(main, ["doctor", *args], env=env, catch_exceptions=False)
    assert run.exit_code == 1
    return run.stdout


def test_the_doctor_names_each_cause_and_its_cure_and_no_password(postgres):
    said = doctor(
        "--device=cuda",
        CUDA_VISIBLE_DEVICES="",
        THALI_DATABASE_URL=postgres.new_database(),
        THALI_BROKER_URL=f"redis://:hunter2@127.0.0.1:{free_port()}",
    )
    for expected in ("schema is behind", "thali migrate", "hides every GPU", "start Redis"):
        assert expected in said
    assert "hunter2" not in said
    away = f"postgresql://thali:hunter2@127.0.0.1:{free_port()}/thali"
    assert "correct THALI_DATABASE_URL" in (said := doctor(THALI_DATABASE_URL=away))
    assert "hunter2" not in said
    assert "THALI_LEASE_SECONDS must be" in doctor(THALI_LEASE_SECONDS="soon")


def test_the_doctor_makes_no_database(tmp_path):
    assert "there is none yet" in doctor(THALI_HOME=str(tmp_path), THALI_DATABASE_URL="")
    assert not list(tmp_path.iterdir())
