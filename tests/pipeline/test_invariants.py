"""Arrivals, edits, labels, erasures, crashes and promotions, in any order and mid-batch too."""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache
from itertools import count

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.drill.small import small_encoder
from tests.support.rig import OFFICER, jpeg, shared_encoder
from thali.domain.errors import BadInput, Unavailable
from thali.domain.evidence import Content, Encoder
from thali.fusion.loading import load_scorer
from thali.pipeline import amend
from thali.pipeline.embed import Embed
from thali.pipeline.fuse import Fuse
from thali.pools.batch_runner import MAX_ATTEMPTS, BatchRunner
from thali.pools.maintenance.rescoring import queue_rescoring
from thali.registry import bundled
from thali.store import complaints, feed, vectors
from thali_schema.complaints import Edit, Labelling
from thali_schema.results import Result
from thali_schema.words import Modality, Pool

DEFAULT = bundled.default_spec()
FIRST = DEFAULT.encoders[Modality.IMAGE]
TEXT_ENCODER = DEFAULT.encoders[Modality.TEXT]
# Two image encoders of one width, whose vectors start with different marks.
ENCODERS = {"one": FIRST, "other": FIRST.model_copy(update={"source": "another"})}
MARKS = {FIRST.fingerprint: 0.25, ENCODERS["other"].fingerprint: -0.25}
TEXTS = {"The food was tasty": False, "Two children died after lunch": True}  # → critical?
PHOTOS = {"orange": jpeg("orange"), "green": jpeg("green"), "junk": b"no photo"}
POOLS = [pool for pool in Pool if pool is not Pool.AUDIO]  # it sends no voice notes
names, pools = st.sampled_from("abc"), st.sampled_from(POOLS)
texts = st.sampled_from(list(TEXTS))
parts = st.one_of(
    st.fixed_dictionaries({"text": texts}),
    st.fixed_dictionaries({"photos": st.sampled_from(list(PHOTOS.values())).map(lambda p: [p])}),
    st.just({"metadata": {"district": "Saran"}}),
)
runs = count()


@cache
def scorer():
    return load_scorer(DEFAULT, bundled.default_file)


@cache
def vectors_of(text):
    return shared_encoder(TEXT_ENCODER).encode([Content(text)])[0].vectors


class Watched(Encoder):
    """A real encoder or scorer, which lets the machine act in the middle of a batch."""

    batch_limit = 8

    def __init__(self, machine, real, spec=None):
        self.machine, self.real, self.mark = machine, real, spec and MARKS.get(spec.fingerprint)

    def encode(self, contents):
        self.machine.interrupt()
        embeddings = self.real.encode(contents)
        for embedding in embeddings if self.mark else ():
            embedding.vectors[:, 0] = self.mark
        return embeddings

    def score(self, batch):
        self.machine.interrupt()
        photos = (e.embeddings[Modality.IMAGE] for e in batch if Modality.IMAGE in e.embeddings)
        self.machine.mismatches += sum(photo.vectors[0, 0] != self.mark for photo in photos)
        return self.real.score(batch)


class Service(RuleBasedStateMachine):
    def __init__(self, rig):
        super().__init__()
        self.rig, self.prefix = rig, f"{next(runs)}-"
        self.sent = defaultdict(dict)
        self.erased, self.labels = set(), {}
        self.changes = Counter()
        self.seen = defaultdict(list)
        self.mismatches = self.crashes = self.promotions = 0
        self.meanwhile = None
        self.model = "one"
        rig.promote("one", image=FIRST)
        with rig.store.read() as connection:
            self.cursor = feed.head(connection)
        rig.runners |= {pool: self.new_runner(pool) for pool in POOLS}

    def new_runner(self, pool):
        def encoder(spec):
            load = small_encoder if pool is Pool.IMAGE else shared_encoder
            return Watched(self, load(spec), spec)

        store = self.rig.store
        if pool is Pool.FUSION:
            step = Fuse(
                store, lambda model: Watched(self, scorer(), model.encoders[Modality.IMAGE])
            )
        else:
            step = Embed(store, Modality(pool.value), encoder)
        return BatchRunner(store, step, self.rig.wake)

    def other_text(self, name):
        return next(text for text in TEXTS if text != self.sent.get(name, {}).get("text"))

    def interrupt(self):
        meanwhile, self.meanwhile = self.meanwhile, None
        if meanwhile:
            meanwhile()

    def work_with(self, pool, name, meanwhile):
        """First see that the pool has work, or most faults would strike an idle worker."""
        if not self.rig.has_work(pool):
            self.arrive(
                name, [{"photos": [PHOTOS["green"]], "metadata": {"state": "Bihar"}}], False
            )
            self.edit(name, self.other_text(name))
            if pool is Pool.FUSION:
                self.rig.work(*Modality)
        runner = self.rig.runners[pool]
        runner.prepare()
        self.meanwhile = meanwhile
        try:
            runner.work()
        finally:
            self.meanwhile = None

    @rule(name=names, several=st.lists(parts, min_size=1, max_size=3), backfill=st.booleans())
    def arrive(self, name, several, backfill):
        given = {field: value for part in several for field, value in part.items()}
        if self.rig.send(self.prefix + name, backfill=backfill, **given) in ("created", "updated"):
            known = self.sent[name]
            known |= given | known | {"photos": known.get("photos", []) + given.get("photos", [])}
            self.changes[name] += 1

    @rule(name=names, text=texts)
    def edit(self, name, text):
        with suppress(BadInput):
            amend.edit(self.rig.store, self.rig.wake, OFFICER, self.prefix + name, Edit(text=text))
            self.changes[name] += self.sent[name].get("text") != text
            self.sent[name]["text"] = text

    @rule(name=names, severity=st.sampled_from(["low", "high"]))
    def label(self, name, severity):
        with suppress(BadInput):
            amend.label(self.rig.store, OFFICER, self.prefix + name, Labelling(severity=severity))
            self.changes[name] += self.labels.get(name) != severity
            self.labels[name] = severity

    def erase(self, name):
        with suppress(BadInput):
            amend.erase(self.rig.store, OFFICER, self.prefix + name)
            self.erased.add(name)

    @rule()
    def promote(self):
        self.model = "other" if self.model == "one" else "one"
        self.promotions += 1
        self.rig.promote(self.model, image=ENCODERS[self.model])
        queue_rescoring(self.rig.store)

    @rule(some=st.sets(pools, min_size=1).map(sorted), late=st.booleans())
    def work(self, some, late):
        if late:
            self.rig.let_time_pass()
        self.rig.work(*some)

    @rule(pool=pools, name=names, what=st.sampled_from(["edit", "erase", "promote"]))
    def change_mid_batch(self, pool, name, what):
        changes = {
            "edit": lambda: self.edit(name, self.other_text(name)),
            "erase": lambda: self.erase(name),
            "promote": self.promote,
        }
        self.work_with(pool, name, changes[what])

    @rule(pool=pools, name=names, fault=st.sampled_from(["crash", "freeze", "outage"]))
    def fail_mid_batch(self, pool, name, fault):
        def strike():
            if fault == "outage":
                raise Unavailable("the photo store is unavailable")
            if self.crashes == MAX_ATTEMPTS - 1:
                return  # one more could rightly set a part aside
            self.crashes += 1
            self.rig.runners[pool] = self.new_runner(pool)
            if fault == "crash":
                raise SystemExit
            self.rig.let_time_pass()
            self.rig.work()

        with suppress(SystemExit, Unavailable):
            self.work_with(pool, name, strike)

    @invariant()
    def a_poller_gets_each_revision_once_and_in_order(self):
        with self.rig.store.read() as connection:
            documents, self.cursor = feed.read(connection, self.cursor, 1000)
        for result in map(Result.model_validate_json, documents):
            earlier = self.seen[result.complaint_id.removeprefix(self.prefix)]
            assert not earlier or earlier[-1].status != "erased"
            # An erasure takes along the revisions that were not polled yet.
            assert result.revision == len(earlier) + 1 or result.status == "erased"
            earlier.append(result)

    @invariant()
    def a_vector_meets_only_a_head_of_its_own_encoder(self):
        assert not self.mismatches

    @invariant()
    def no_vector_is_of_a_text_that_was_replaced(self):
        for name in self.sent.keys() - self.erased:
            with self.rig.store.read() as connection:
                row = complaints.find(connection, self.prefix + name)
                stored = vectors.load(connection, [row.key], [TEXT_ENCODER])[row.key]
            for kept in stored.values():
                assert np.allclose(kept.embedding.vectors, vectors_of(row.text), atol=0.05)

    @invariant()
    def missing_evidence_is_never_good_news(self):
        for result in (r for own in self.seen.values() for r in own if r.status != "erased"):
            gaps = any(p.error or p.state == "pending" for p in result.modalities.values())
            assert result.needs_review or (result.severity and not gaps)

    def teardown(self):
        try:
            for _ in range(2):
                queue_rescoring(self.rig.store)
                self.rig.let_time_pass()
                self.rig.work()
            self.a_poller_gets_each_revision_once_and_in_order()
            self.a_vector_meets_only_a_head_of_its_own_encoder()
            self.missing_evidence_is_never_good_news()
            for name in self.sent:
                self.check_last_result(name)
        finally:
            for name in self.sent:
                self.erase(name)

    def check_last_result(self, name):
        last, sent = self.seen[name][-1], self.sent[name]
        if name in self.erased:
            assert last.status == "erased"
            return
        assert (last.status, last.label) == ("complete", self.labels.get(name))
        readable = set(sent["photos"]) - {PHOTOS["junk"]}
        assert {modality: part.state for modality, part in last.modalities.items()} == {
            "image": "done" if readable else "failed" if sent["photos"] else "absent",
            "text": "done" if "text" in sent else "absent",
            "metadata": "done" if "metadata" in sent else "absent",
        }
        if TEXTS.get(sent.get("text")):
            assert last.severity == "critical"
        assert last.urgent == bool(TEXTS.get(sent.get("text")))
        complete = sum(result.status == "complete" for result in self.seen[name])
        assert complete <= self.changes[name] + self.promotions


def test_the_invariants_hold_whatever_happens_in_whatever_order(rig):
    quick = settings(
        max_examples=15,
        stateful_step_count=25,
        derandomize=True,
        phases=[Phase.generate],  # shrinking would take minutes
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Service(rig), settings=quick)
