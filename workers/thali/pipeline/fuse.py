"""The work of the fusion pool: join a complaint's vectors, score them, publish a revision."""

from collections.abc import Callable, Mapping

from thali.evidence import Content, Evidence, Scorer, Verdict
from thali.pipeline import join, schedule
from thali.pipeline.join import Part
from thali.pipeline.standby import Loader
from thali.pipeline.step import Finish
from thali.store import complaints, jobs, results, vectors
from thali.store.jobs import Lease, NewJob, Priority
from thali.store.store import Store
from thali_schema.models import ModelSpec
from thali_schema.words import Modality, PartState, Pool


class Fuse:
    pool = Pool.FUSION
    batch_limit = 256
    _model: ModelSpec
    _scorer: Scorer

    def __init__(self, store: Store, load: Callable[[ModelSpec], Scorer]) -> None:
        self._store = store
        self._loader = Loader(load)

    def is_prepared_for(self, model: ModelSpec) -> bool:
        return hasattr(self, "_model") and self._model.name == model.name

    def prepare(self, model: ModelSpec) -> None:
        self._scorer, self._model = self._loader.take(model), model

    def prepare_ahead(self, model: ModelSpec | None) -> None:
        if model is None:
            self._loader.forget()
        else:
            self._loader.load_ahead(model).score([Evidence({}, Content())])

    def check(self) -> None:
        self._scorer.score([Evidence({}, Content())])

    def start(self, lease: Lease) -> Finish:
        return lambda: self._fuse(lease)

    def _fuse(self, lease: Lease) -> set[Pool]:
        # These reads share no snapshot. They need none: any change voids the lease.
        with self._store.read() as connection:
            job_rows = jobs.parts(connection, lease.keys)
            stored = vectors.load(connection, lease.keys, self._model.encoders.values())
            contents = complaints.contents(connection, lease.keys)
        parts = {key: join.parts_of(job_rows[key]) for key in lease.keys}
        outdated = {
            key: join.outdated(parts[key], stored[key], contents[key]) for key in lease.keys
        }
        evidence = {
            key: Evidence({m: kept.embedding for m, kept in stored[key].items()}, contents[key])
            for key in lease.keys
            if not outdated[key]
        }
        scored = self._scorer.score(list(evidence.values())) if evidence else []
        return self._publish(lease, parts, dict(zip(evidence, scored, strict=True)), outdated)

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        with self._store.read() as connection:
            job_rows = jobs.parts(connection, lease.keys)
        parts = {key: join.parts_of(job_rows[key]) for key in lease.keys}
        verdict = Verdict(reasons=[f"the complaint could not be scored: {cause}"])
        return self._publish(lease, parts, dict.fromkeys(lease.keys, verdict), {})

    def _publish(
        self,
        lease: Lease,
        parts: Mapping[int, Mapping[Modality, Part]],
        verdicts: Mapping[int, Verdict],
        outdated: Mapping[int, list[Modality]],
    ) -> set[Pool]:
        with self._store.write() as connection:
            rows = complaints.lock(connection, lease.keys)
            done = dict.fromkeys(lease.keys, (PartState.DONE, None))
            held = jobs.settle(connection, lease, done)
            again = [
                job
                for key, priority in held.items()
                for job in self._embed_again(key, priority, outdated.get(key, []))
            ]
            jobs.enqueue(connection, again)

            new = {
                key: join.result(rows[key], parts[key], verdicts[key], self._model.name)
                for key in sorted(held)
                # Rescoring waits for every part, so that it takes no evidence away.
                if key in verdicts
                and not (held[key] is Priority.RESCORE and join.any_pending(parts[key]))
            }
            same_inputs = [key for key in new if rows[key].version == rows[key].scored_version]
            for key, old in results.newest(connection, same_inputs).items():
                if join.same_answer(old, new[key]):
                    del new[key]
            results.append(connection, [(rows[key], new[key]) for key in new], scored=True)
        return {job.pool for job in again if not job.delay}

    def _embed_again(self, key: int, priority: Priority, outdated: list[Modality]) -> list[NewJob]:
        again = [NewJob(key, schedule.POOL_OF[modality], priority) for modality in outdated]
        if again and priority is not Priority.RESCORE:
            again.append(schedule.fusion_by_deadline(self._store.settings, key, priority))
        return again
