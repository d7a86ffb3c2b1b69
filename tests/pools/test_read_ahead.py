"""A worker claims and decodes its next batch during this one."""

import pytest
from sqlalchemy import select

from tests.support.commands import eventually
from tests.support.rig import OFFICER, shared_encoder
from thali.domain.errors import DeviceFault
from thali.domain.evidence import Encoder
from thali.pipeline import amend
from thali.pipeline.embed import Embed
from thali.pools.batch_runner import BatchRunner
from thali.pools.worker_group import WorkerGroup
from thali.registry.bundled import default_spec
from thali.store import claims, jobs
from thali_schema.complaints import Edit
from thali_schema.db import tables
from thali_schema.words import Modality, Pool


class Recorded(Encoder):
    """Takes two at a time. The batch that begins with "a" lasts until the next has been read."""

    batch_limit = 2

    def __init__(self):
        self.started, self.finished = [], []
        self.during_first = lambda: None
        self.unreadable = None

    def load(self, spec):
        self.real = shared_encoder(spec)
        return self

    def encode(self, contents):
        return self.real.encode(contents)

    def start(self, contents):
        names = "".join(content.metadata["name"] for content in contents)
        self.started.append(names)
        if self.unreadable and self.unreadable in names:
            raise ValueError

        def finish():
            if names == "ab" and not self.finished:
                eventually(lambda: len(self.started) > 1)
                self.during_first()
            self.finished.append(names)
            return self.encode(contents)

        return finish


@pytest.fixture
def encoder():
    return Recorded()


@pytest.fixture
def runner(rig, encoder):
    for name in "abcdef":
        rig.send(name, backfill=True, metadata={"name": name})
        rig.let_time_pass()
    step = Embed(rig.store, Modality.METADATA, encoder.load)
    return BatchRunner(rig.store, step, rig.wake, read_ahead=True)


def drain(runner):
    while runner.work():
        pass


def pending(rig):
    """Each waiting part's attempts, and whether it is leased."""
    c = tables.jobs.c
    query = select(tables.complaints.c.id, c.attempts, c.token).join(tables.jobs)
    with rig.store.read() as connection:
        rows = connection.execute(query.where(c.pool == "metadata", jobs.is_pending()))
        return {name: (attempts, bool(token)) for name, attempts, token in rows}


def test_the_next_batch_is_read_during_this_one_and_only_once(rig, runner, encoder):
    held = []
    encoder.during_first = lambda: held.extend(runner.leases)
    runner.work()
    assert (encoder.started, encoder.finished) == (["ab", "cd"], ["ab"])
    assert sorted(name for lease in held for name in lease.complaint_ids.values()) == list("abcd")
    drain(runner)
    assert encoder.started == encoder.finished == ["ab", "cd", "ef"]
    assert not pending(rig)


def test_live_work_goes_before_a_batch_that_was_read_ahead(rig, runner, encoder):
    encoder.during_first = lambda: rig.send("L", metadata={"name": "L"})
    drain(runner)
    assert encoder.finished == ["ab", "L", "cd", "ef"]


@pytest.mark.parametrize(("backfill", "place"), [(False, 2), (True, 4)])
def test_an_urgent_flood_passes_live_work_that_was_read_ahead_only_once(
    rig, encoder, backfill, place
):
    def send(names, **more):
        for name in names:
            rig.send(name, metadata={"name": name}, **more)
            rig.let_time_pass()

    send("abcd", backfill=backfill)
    encoder.during_first = lambda: send("UVWXYZ", text="Nobody fell ill")
    step = Embed(rig.store, Modality.METADATA, encoder.load)
    drain(BatchRunner(rig.store, step, rig.wake, read_ahead=True))
    assert encoder.finished[:2] == ["ab", "UV"]
    assert encoder.finished.index("cd") == place


def test_a_read_batch_that_has_become_urgent_is_not_overtaken(rig, runner, encoder):
    def grave_news():
        rig.send("L", metadata={"name": "L"})
        rig.send("c", text="Two children died after lunch")

    encoder.during_first = grave_news
    drain(runner)
    assert encoder.finished == ["ab", "cd", "L", "ef"]


def test_an_edit_after_the_reading_is_what_gets_embedded(rig, runner, encoder):
    runner.work()
    amend.edit(rig.store, rig.wake, OFFICER, "c", Edit(metadata={"name": "C"}))
    amend.erase(rig.store, OFFICER, "d")
    drain(runner)
    assert encoder.finished == ["ab", "C", "ef"]
    assert not pending(rig)


def test_a_batch_read_for_the_last_model_is_read_again_for_the_new_one(rig, runner, encoder):
    runner.work()
    old = default_spec().encoders[Modality.METADATA]
    new = old.model_copy(update={"options": {"width": 256}})
    rig.promote("narrow", metadata=new)
    drain(runner)
    assert encoder.started == ["ab", "cd", "cd", "ef"]
    with rig.store.read() as connection:
        stored = list(connection.scalars(select(tables.vectors.c.fingerprint)))
    assert sorted(stored) == sorted([old.fingerprint] * 2 + [new.fingerprint] * 4)


def test_the_failure_of_this_batch_is_not_held_against_the_next(rig, runner, encoder):
    def break_down():
        raise DeviceFault("the GPU fell off the bus")

    encoder.during_first = break_down
    with pytest.raises(DeviceFault):
        runner.work()
    assert pending(rig) == dict.fromkeys("ab", (1, False)) | dict.fromkeys("cdef", (0, False))


def test_a_part_that_cannot_be_read_ahead_fails_alone(rig, runner, encoder):
    encoder.unreadable = "c"
    drain(runner)
    rig.work("fusion")
    states = {name: rig.result(name).modalities["metadata"].state for name in "abcdef"}
    assert states == dict.fromkeys("abdef", "done") | {"c": "failed"}


def test_a_part_that_was_tried_before_never_runs_beside_another_batch(rig, runner):
    with rig.store.write() as connection:
        jobs.release(connection, claims.claim(connection, Pool.METADATA, 1, 600), attempts=1)
        assert claims.claim(connection, Pool.METADATA, 2, 600, list(jobs.Priority)) is None
    runner.work()
    assert pending(rig) == dict.fromkeys("bcdef", (0, False))


def test_the_next_batch_does_not_wait_long_behind_a_slow_one(rig, runner, encoder):
    def others_are_free():
        return pending(rig) == dict.fromkeys("ab", (1, True)) | dict.fromkeys("cdef", (0, False))

    encoder.during_first = lambda: eventually(others_are_free, 20)
    with WorkerGroup(rig.store, [(Embed(rig.store, Modality.METADATA, encoder.load), "cpu")]):
        eventually(lambda: not pending(rig))
    assert encoder.finished == ["ab", "cd", "ef"]


def test_a_worker_that_is_stopped_gives_the_next_batch_back(rig, runner, encoder):
    step = Embed(rig.store, Modality.METADATA, encoder.load)
    group = WorkerGroup(rig.store, [(step, "cpu")])
    encoder.during_first = group.workers[0].stop
    with group:
        eventually(lambda: encoder.finished)
    assert pending(rig) == dict.fromkeys("cdef", (0, False))
