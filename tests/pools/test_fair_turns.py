"""No flood, long text or slow photo holds up a live complaint."""

import time

import pytest
from sqlalchemy import update

from tests.support.rig import jpeg
from thali.decoding.pool import Decoders
from thali.encoders.image import encoder as image_encoder
from thali.pipeline.intake import Arrival, accept
from thali.pools.maintenance.heartbeat import Heartbeat
from thali.status.summary import service_status
from thali.store import claims, jobs
from thali.store.dialects import now
from thali.store.scope import Scope
from thali.store.workers import Report
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.db import tables
from thali_schema.words import Pool

ILL, NOBODY = "Twenty children are vomiting", "nobody fell ill"
LONG = ("The rice was cold on that day. " * 700)[: limits.TEXT_CHARACTERS]


def flood(rig, sender, count, text=NOBODY, scope=Scope(), **options):  # noqa: B008
    arrivals = [
        Arrival(sender, Submission(id=f"{sender} {scope.district} {n}", text=text), scope)
        for n in range(count)
    ]
    accept(rig.store, rig.wake, arrivals, in_bulk=True, **options)


@pytest.fixture
def claim(rig):
    """One worker's next batch of texts."""
    turns = claims.Turns()

    def ids(limit=16):
        with rig.store.write() as connection:
            lease = claims.claim(connection, Pool.TEXT, limit, 600, turns=turns)
        return list(lease.complaint_ids.values()) if lease else []

    return ids


def done(rig, pool, complaint_id):
    with rig.store.read() as connection:
        key = connection.scalar(tables.complaints.select().filter_by(id=complaint_id))
        return any(
            jobs.parts(connection, [key])[key][pool].state == end for end in ("done", "failed")
        )


@pytest.mark.parametrize("sender", ["another key", "flood 1"])
def test_a_critical_passes_floods_of_its_own_priority_in_a_batch_of_its_own(rig, claim, sender):
    for n in range(3):
        flood(rig, f"flood {n}", 100)
    claim(), claim()
    rig.send("ill", sender, text=ILL)
    assert claim() == ["ill"]


def test_a_critical_with_no_urgent_word_passes_a_flood_of_urgent_words(rig, claim):
    flood(rig, "flood", 100)
    claim()
    rig.send("ill", text="Kids are throwing everything up")
    assert claim() == ["ill"]


def test_a_live_flood_takes_no_turn_from_an_urgent_one(rig, claim):
    flood(rig, "mild", 100, "The dal was cold")
    claim()
    flood(rig, "urgent", 48)
    assert {each.split()[0] for _ in range(3) for each in claim()} == {"urgent"}


def test_a_short_critical_passes_its_own_senders_long_texts(rig, claim):
    for n in range(6):
        rig.send(str(n), text=f"Nobody fell ill. {LONG}"[:-20])
    claim(limit=4)
    rig.send("ill", text=ILL)
    assert claim(limit=4) == ["ill"]


def test_floods_take_turns_even_among_keys_of_one_name(rig, claim):
    flood(rig, "import", 200, scope=Scope("Bihar", "Gaya"), backfill=True)
    claim()
    flood(rig, "import", 60, scope=Scope("Bihar", "Saran"), backfill=True)
    districts = [{each.split()[1] for each in claim()} for _ in range(6)]
    assert districts == [{"Saran"}, {"Gaya"}] * 3


def test_a_steady_trickle_does_not_starve_a_flood(rig, claim):
    flood(rig, "flood", 100)
    claim()
    sizes = []
    for n in range(6):
        rig.send(str(n), text=ILL)
        sizes.append(len(claim()))
    assert sizes.count(16) == 3


def test_a_count_of_ill_children_goes_first_like_an_urgent_word(rig, claim):
    flood(rig, "helpline", 40, "The dal was cold")
    for name, ill in (("none", "0 of 45"), ("forty", 40)):
        rig.send(name, text="Please come", metadata={"children_ill": ill})
    assert claim(limit=1) == ["forty"]


def test_a_batch_is_sized_by_work_and_holds_at_least_one_job(rig, claim):
    flood(rig, "long", 3, LONG)
    assert [len(claim(limit=64)), len(claim(limit=16))] == [1, 1]


@pytest.mark.parametrize("backfill", [True, False])
def test_a_critical_is_read_in_a_pause_of_a_long_text(rig, backfill):
    class Interrupted:
        """The critical comes as the long text is begun."""

        def __init__(self, real):
            self.real, self.batch_limit, self.encode = real, real.batch_limit, real.encode

        def start(self, contents):
            if len(contents[0].text) > 1000:
                rig.send("ill", text=ILL)
            finish = self.real.start(contents)
            return lambda: (finish(), finished.append(contents[0].text[:6]))[0]

    finished = []
    flood(rig, "import", 1, f"Nobody fell ill. {LONG}"[:-20], backfill=backfill)
    rig.runners[Pool.TEXT] = rig.new_runner(Pool.TEXT, Interrupted)
    rig.work()
    assert finished == ["Twenty", "Nobody"]
    assert [result.status for result in rig.feed()] == ["complete"] * 2


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_criticals_photo_passes_one_that_is_slow_to_decode(small_rig, monkeypatch):
    def run(decoders, job, data, *more, real=Decoders.run):
        if data == slow:
            small_rig.send("ill", text=ILL, photos=[jpeg((n, 99, 9 * n)) for n in range(10)])
            deadline = time.monotonic() + 20
            while not done(small_rig, "image", "ill") and time.monotonic() < deadline:
                time.sleep(0.02)
            passed.append(done(small_rig, "image", "ill"))
        return real(decoders, job, data, *more)

    slow, passed = jpeg("red"), []
    monkeypatch.setattr(image_encoder, "_PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(Decoders, "run", run)
    small_rig.send("slow", photos=[slow])
    small_rig.work()
    assert passed == [True]
    assert small_rig.result("slow").modalities["image"].state == "done"


def test_work_that_a_step_of_the_clock_stranded_shows_and_is_done(rig, claim):
    rig.send("leased", text=ILL)
    claim()
    rig.send("waiting", text=ILL)
    rig.send("fusing", metadata={"children_ill": 3})
    rig.work("metadata")
    with rig.store.write() as connection:  # as the jobs look once the clock is a day earlier
        connection.execute(update(tables.jobs).values(queued_at=now(86400), due_at=now(86400)))
        assert service_status(connection).pools["fusion"].backlog == 3
    for pool, runner in rig.runners.items():
        Heartbeat(rig.store, runner, pool, "cpu").beat(Report())
    rig.work()
    assert [rig.result(name).severity for name in ("waiting", "fusing")] == ["critical"] * 2
    with rig.store.read() as connection:
        lease_ends, clock = connection.execute(
            tables.jobs.select()
            .with_only_columns(tables.jobs.c.due_at, now())
            .filter_by(complaint_key=1, pool="text")
        ).one()
    assert 0 < (lease_ends - clock).total_seconds() <= rig.store.settings.lease_seconds
