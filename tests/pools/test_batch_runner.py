import logging

import pytest
from sqlalchemy import func, select

from tests.support.rig import OFFICER, jpeg
from thali import logs
from thali.domain.errors import DeviceFault, MachineFault
from thali.domain.evidence import Encoder
from thali.pipeline import amend
from thali.pools.worker_group import WorkerGroup
from thali.store import claims, jobs
from thali_schema.complaints import Edit
from thali_schema.db import tables
from thali_schema.words import Pool


class Meddled(Encoder):
    """A real encoder or scorer, with `before` called on each batch's texts."""

    def __init__(self, real, before):
        self.real, self.before = real, before
        self.batch_limit = 64

    def encode(self, contents):
        self.before([content.text for content in contents])
        return self.real.encode(contents)

    def score(self, batch):
        self.before([evidence.content.text for evidence in batch])
        return self.real.score(batch)


def meddle(rig, pool, before):
    runner = rig.runners[Pool(pool)] = rig.new_runner(pool, lambda real: Meddled(real, before))
    return runner


def text_states(rig):
    return {r.complaint_id: r.modalities["text"].state for r in rig.feed()}


def send_three(rig):
    for name in "abc":
        rig.send(name, text=f"cold lunch {name}")


def test_a_text_that_breaks_the_encoder_fails_alone_and_stays_out_of_the_log(rig, capsys):
    def break_on_b(texts):
        if "cold lunch b" in texts:
            raise ValueError(texts)

    handlers = logging.root.handlers[:]
    logs.configure()
    try:
        meddle(rig, "text", break_on_b)
        send_three(rig)
        rig.work()
    finally:
        logging.root.handlers[:] = handlers
    assert text_states(rig) == {"a": "done", "b": "failed", "c": "done"}
    assert (rig.result("b").severity, rig.result("b").needs_review) == (None, True)
    log = capsys.readouterr().err
    assert "ValueError" in log
    assert "lunch" not in log


def test_a_text_that_kills_its_worker_is_set_aside_alone(rig):
    def die_on_b(texts):
        if "cold lunch b" in texts:
            raise SystemExit

    send_three(rig)
    for _ in range(3):
        meddle(rig, "text", die_on_b)
        with pytest.raises(SystemExit):
            rig.work("text")
        rig.let_time_pass()
    rig.work()
    assert text_states(rig) == {"a": "done", "b": "failed", "c": "done"}


def test_running_out_of_memory_halves_the_batch_and_fails_nothing(rig):
    def one_fits(texts):
        if len(texts) > 1:
            raise MemoryError

    meddle(rig, "text", one_fits)
    send_three(rig)
    rig.work()
    assert set(text_states(rig).values()) == {"done"}


@pytest.mark.parametrize("fault", [DeviceFault("the GPU fell off the bus"), RuntimeError()])
def test_a_broken_machine_ends_its_worker_and_fails_no_part(rig, fault):
    send_three(rig)
    for _ in range(5):
        broken = []

        def break_down(_, broken=broken):
            if broken:
                raise fault

        runner = meddle(rig, "text", break_down)
        runner.prepare()
        broken.append(True)
        with pytest.raises(DeviceFault):
            runner.work()
    rig.runners[Pool.TEXT] = rig.new_runner("text")
    rig.work()
    assert set(text_states(rig).values()) == {"done"}


def test_a_complaint_that_breaks_the_scorer_still_gets_a_result(rig):
    def break_on_b(texts):
        if "cold lunch b" in texts:
            raise ZeroDivisionError

    meddle(rig, "fusion", break_on_b)
    send_three(rig)
    rig.work()
    assert {r.complaint_id for r in rig.feed() if r.severity is None} == {"b"}
    assert "could not be scored" in rig.result("b").reasons[0]


@pytest.mark.parametrize("pool", ["text", "fusion"])
def test_the_write_of_a_worker_whose_input_changed_meanwhile_is_refused(rig, pool):
    def edit_meanwhile(texts):
        if "The food was tasty" in texts:
            amend.edit(
                rig.store, rig.wake, OFFICER, "c", Edit(text="Two children died after lunch")
            )

    meddle(rig, pool, edit_meanwhile)
    rig.send("c", text="The food was tasty")
    rig.work()
    assert [result.severity for result in rig.feed()] == ["critical"]


def test_the_write_of_a_worker_whose_lease_ended_is_refused(rig):
    def stall(texts):
        if "lunch" in texts:
            rig.let_time_pass()
            other = rig.new_runner("text")
            assert other.work()
            rig.work("fusion")

    stalled = meddle(rig, "text", stall)
    rig.send("c", text="lunch")
    stalled.work()
    assert not rig.has_work("fusion")
    assert rig.result("c").status == "complete"


def test_a_renewed_lease_is_not_claimed_by_another_worker(rig):
    rig.send("c", text="lunch")
    with rig.store.write() as connection:
        lease = claims.claim(connection, Pool.TEXT, 8, lease_seconds=-1)
        jobs.renew(connection, lease, 600)
        assert claims.claim(connection, Pool.TEXT, 8, 600) is None


@pytest.mark.parametrize("pool", ["text", "fusion"])
def test_erasure_leaves_nothing_even_while_a_task_is_in_flight(rig, pool):
    def erase_meanwhile(texts):
        if "Asha fell ill" in texts:
            amend.erase(rig.store, OFFICER, "c")

    rig.send("c", text="Asha was ill", photos=[jpeg()], metadata={"name": "Asha"})
    rig.work()
    amend.edit(rig.store, rig.wake, OFFICER, "c", Edit(text="Asha fell ill"))
    meddle(rig, pool, erase_meanwhile)
    rig.work()
    assert [(r.status, r.revision, r.reasons) for r in rig.feed()] == [("erased", 2, [])]
    with rig.store.read() as connection:
        for table in (tables.jobs, tables.vectors, tables.photos, tables.photo_files, tables.edits):
            assert connection.scalar(select(func.count()).select_from(table)) == 0
        for table in (tables.complaints, tables.results, tables.audit):
            assert "Asha" not in str(connection.execute(select(table)).all())


def test_the_error_that_ends_a_worker_does_not_quote_its_cause(rig):
    group = WorkerGroup(rig.store, [])
    with pytest.raises(MachineFault, match="ValueError") as ending, group:
        group._fail(ValueError("Asha fell ill"))
    assert "Asha" not in str(ending.value) and not (
        ending.value.__context__ or ending.value.__cause__
    )
