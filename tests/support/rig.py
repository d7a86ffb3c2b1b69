"""The pipeline with no Celery and no HTTP, so that a test decides what runs when."""

import io
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

from PIL import Image
from sqlalchemy import select, update

from thali.domain.reasons import sentence
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.pipeline import amend, placing, upgrade
from thali.pipeline.embed import Embed
from thali.pipeline.fuse import Fuse
from thali.pipeline.intake import Arrival, accept
from thali.pools.batch_runner import BatchRunner
from thali.pools.maintenance.rescoring import queue_rescoring
from thali.registry import bundled
from thali.settings import Settings
from thali.store import feed, models, school_loading
from thali.store.dialects import now
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali.triage import views
from thali_schema.cases import Action
from thali_schema.complaints import Edit, Labelling, Submission
from thali_schema.db.tables import jobs
from thali_schema.places import PlaceChoice
from thali_schema.results import Result
from thali_schema.words import Modality, Pool, Role, Severity

OFFICER = Caller("officer", Role.ADMIN, EVERYWHERE)
MONDAY = date(2026, 6, 1)
_encoders = {}


def shared_encoder(spec, files=bundled.default_file):
    """Real encoders, loaded once for all tests."""
    if spec.fingerprint not in _encoders:
        _encoders[spec.fingerprint] = load_encoder(spec, pick_device("cpu"), files)
    return _encoders[spec.fingerprint]


def jpeg(colour="orange", size=(64, 48)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "JPEG")
    return file.getvalue()


class Rig:
    def __init__(self, store):
        self.store = store
        self.woken = set()
        self.wake = self.woken.update
        self.runners = {pool: self.new_runner(pool) for pool in Pool}

    def new_runner(self, pool, wrap=lambda loaded: loaded):
        """Another worker. `wrap` may put something round its encoder or scorer."""
        files = self.store.model_file
        if pool == Pool.FUSION:
            step = Fuse(self.store, lambda model: wrap(load_scorer(model, files)))
        else:
            step = Embed(self.store, Modality(pool), lambda s: wrap(shared_encoder(s, files)))
        return BatchRunner(self.store, step, self.wake)

    def send(self, complaint_id, sender="helpline", backfill=False, scope=EVERYWHERE, **parts):
        arrival = Arrival(sender, Submission(id=complaint_id, **parts), scope)
        return accept(self.store, self.wake, [arrival], backfill=backfill)[0].outcome

    def work(self, *pools):
        """Let these pools, or all, work until none of them has anything left."""
        pools = [Pool(pool) for pool in pools] or list(Pool)
        while any([self.has_work(pool) and self.runners[pool].work() for pool in pools]):  # noqa: C419
            pass

    def has_work(self, pool):
        due = select(jobs).where(
            jobs.c.pool == pool, jobs.c.state == "pending", jobs.c.due_at <= now()
        )
        with self.store.read() as connection:
            return connection.execute(due).first() is not None

    def let_time_pass(self):
        """Every deadline passes and every lease ends."""
        with self.store.write() as connection:
            connection.execute(update(jobs).where(jobs.c.due_at > now()).values(due_at=now(-1)))

    def promote(self, name, **encoders):
        """Activate a copy of the default model, with some encoders changed."""
        default = bundled.default_spec()
        changes = {"name": name, "encoders": default.encoders | encoders}
        with self.store.write() as connection:
            if name not in models.names(connection):
                models.add(connection, default.model_copy(update=changes), bundled.default_file)
            models.activate(connection, name)

    def rescore(self, name, verdicts):
        """Promote a model that gives these texts these levels, and queue all for it."""

        def judged(evidence, verdict):
            level = verdicts.get(evidence.content.text)
            return replace(verdict, severity=Severity(level), doubtful=False) if level else verdict

        def changed(real):
            return SimpleNamespace(score=lambda batch: list(map(judged, batch, real.score(batch))))

        self.promote(name)
        self.runners[Pool.FUSION] = self.new_runner(Pool.FUSION, changed)
        queue_rescoring(self.store)

    def complaint(self, complaint_id):
        with self.store.read() as connection:
            return views.whole_complaint(connection, complaint_id)

    def case(self, complaint_id):
        return self.complaint(complaint_id).case

    def label(self, complaint_id, severity, caller=OFFICER, **more):
        return amend.label(self.store, caller, complaint_id, Labelling(severity=severity, **more))

    def act(self, complaint_id, action, caller=OFFICER, **more):
        """From a fresh page, unless `seen` is given."""
        action = Action(action=action, **{"seen": self.case(complaint_id).version} | more)
        return amend.act(self.store, caller, complaint_id, action).case

    def edit(self, complaint_id, **changes):
        return amend.edit(self.store, self.wake, OFFICER, complaint_id, Edit(**changes))

    def place(self, complaint_id, caller=OFFICER, **where):
        return placing.choose(self.store, caller, complaint_id, PlaceChoice(**where))

    def load_schools(self, *listed):
        with self.store.write() as connection:
            school_loading.save(connection, listed)

    def result(self, complaint_id):
        return self.complaint(complaint_id).result

    def feed(self, after=0, **filters):
        with self.store.read() as connection:
            documents, _ = feed.read(connection, after, 100_000, **filters)
        return [Result.model_validate_json(document) for document in documents]


@contextmanager
def open_rig(folder, database_url, **settings):
    # Long enough that only `let_time_pass` ends a deadline or a lease.
    patient = {"database_url": database_url, "deadline_seconds": 600, "lease_seconds": 600}
    with closing(Store(Settings.isolated(folder, **patient | settings))) as store:
        upgrade.migrate(store)
        yield Rig(store)


def sentences(verdict):
    return [sentence(reason) for reason in verdict.reasons]
