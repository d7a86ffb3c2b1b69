"""The work of the fusion pool: join a complaint's vectors, score them, publish a revision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from thali.domain.days import is_long_past, meal_day
from thali.domain.evidence import Content, Evidence, Scorer, Verdict
from thali.domain.modalities import KINDS
from thali.domain.photos import Loss
from thali.domain.reasons import Reason
from thali.fusion.violations import with_days_counted
from thali.pipeline import publish, schedule
from thali.pipeline.step import Finish, Step
from thali.store import complaints, jobs, photos, results, vectors
from thali.store.complaint_rows import ComplaintHead
from thali.store.jobs import Lease, NewJob, Part, Priority
from thali.store.photos import PhotoRow
from thali.store.store import Store
from thali.store.vectors import StoredEmbedding
from thali.triage import violations, workflow
from thali_schema.models import ModelSpec
from thali_schema.results import Result
from thali_schema.words import Modality, PartState, Pool, Severity

_NOT_SUMMARISED = "it is scored, but the database refuses its rows for search, plots and incidents"
_REASON_FOR_LOSS = {
    Loss.PART_MISSING: Reason.PHOTO_PART_MISSING,
    Loss.BLURRED: Reason.PHOTO_BLURRED,
    Loss.NEARLY_WHOLE: Reason.PHOTO_NEARLY_WHOLE,
}


class Fuse(Step[ModelSpec, Scorer]):
    batch_limit = 256

    def __init__(self, store: Store, load: Callable[[ModelSpec], Scorer]) -> None:
        super().__init__(store, Pool.FUSION, load)

    def _spec_of(self, model: ModelSpec) -> ModelSpec:
        return model

    def _try(self, loaded: Scorer) -> None:
        loaded.score([Evidence({}, Content())])

    def start(self, lease: Lease) -> Finish:
        return lambda: self._fuse(lease)

    def _fuse(self, lease: Lease) -> set[Pool]:
        # These reads need no common snapshot, because any change cancels the lease.
        with self._store.read() as connection:
            parts = jobs.parts(connection, lease.keys)
            stored = vectors.load(connection, lease.keys, self._spec.encoders.values())
            contents = complaints.contents(connection, lease.keys)
            pictured = [key for key in lease.keys if Modality.IMAGE in stored[key]]
            photo_rows = photos.load(connection, pictured) if pictured else {}
        outdated = {key: _outdated(parts[key], stored[key], contents[key]) for key in lease.keys}
        evidence = {
            key: Evidence({m: kept.embedding for m, kept in stored[key].items()}, contents[key])
            for key in lease.keys
            if not outdated[key]
        }
        scored = self._loaded.score(list(evidence.values())) if evidence else []
        verdicts = {
            key: _with_cut_photos(verdict, photo_rows.get(key, ()))
            for key, verdict in zip(evidence, scored, strict=True)
        }
        return self._publish(lease, parts, contents, verdicts, outdated)

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        with self._store.read() as connection:
            parts = jobs.parts(connection, lease.keys)
        verdict = Verdict(reasons=[Reason.NOT_SCORED(cause=cause)])
        unread = dict.fromkeys(lease.keys, Content())
        return self._publish(lease, parts, unread, dict.fromkeys(lease.keys, verdict), {})

    def _publish(
        self,
        lease: Lease,
        parts: Mapping[int, Mapping[Modality, Part]],
        contents: Mapping[int, Content],
        verdicts: Mapping[int, Verdict],
        outdated: Mapping[int, list[Modality]],
    ) -> set[Pool]:
        with self._store.write() as connection:
            rows = complaints.lock(connection, lease.keys)
            done = dict.fromkeys(lease.keys, Part(PartState.DONE))
            held = jobs.settle(connection, lease, done)
            again = [
                job
                for key, priority in held.items()
                for job in self._embed_again(key, priority, outdated.get(key, []))
            ]
            jobs.enqueue(connection, again)

            rescored = {key for key, priority in held.items() if priority is Priority.RESCORE}
            new = {}
            for key in sorted(held.keys() & verdicts.keys()):
                # Rescoring waits for every part, or it would score less evidence than before.
                if not (key in rescored and jobs.any_pending(parts[key])):
                    verdict = publish.with_doubtful_date(verdicts[key], rows[key], contents[key])
                    verdict = _with_days(verdict, rows[key], contents[key])
                    new[key] = publish.result(rows[key], parts[key], verdict, self._spec.name)
            same_inputs = [key for key in new if rows[key].version == rows[key].scored_version]
            for key, old in results.newest(connection, same_inputs).items():
                if _answer(old) == _answer(new[key]):
                    del new[key]
            revisions = [(rows[key], result) for key, result in new.items()]
            for row, result in revisions:
                is_history = row.key in rescored and _is_history(row, result, contents[row.key])
                violations.note(row, result, may_raise_incidents=not is_history)
            workflow.take_scores(connection, revisions, rescored)
            if not publish.publish(
                connection, revisions, scored=True, at_any_cost=lease.attempt > 1
            ):
                jobs.mark_given_up(connection, lease, _NOT_SUMMARISED)
        return {job.pool for job in again if not job.delay}

    def _embed_again(self, key: int, priority: Priority, outdated: list[Modality]) -> list[NewJob]:
        again = [NewJob(key, KINDS[modality].pool, priority) for modality in outdated]
        if again and priority is not Priority.RESCORE:
            again.append(schedule.fusion_by_deadline(self._store.settings, key, priority))
        return again


def _outdated(
    parts: Mapping[Modality, Part], embeddings: Mapping[Modality, StoredEmbedding], content: Content
) -> list[Modality]:
    """The parts whose vectors are from an older input, or from another model's encoder."""
    return [
        modality
        for modality, part in parts.items()
        if part.state is PartState.DONE
        and (modality not in embeddings or not embeddings[modality].is_current(content))
    ]


def _with_cut_photos(verdict: Verdict, photo_rows: Sequence[PhotoRow]) -> Verdict:
    """What was not seen may be the worst, so a person must look."""
    if not (losses := {row.loss for row in photos.readable(photo_rows) if row.loss}):
        return verdict
    reasons = [reason() for loss, reason in _REASON_FOR_LOSS.items() if loss in losses]
    doubtful = verdict.doubtful or losses != {Loss.NEARLY_WHOLE}
    return replace(verdict, doubtful=doubtful, reasons=[*verdict.reasons, *reasons])


def _with_days(verdict: Verdict, row: ComplaintHead, content: Content) -> Verdict:
    """A model does not know the complaint's day, which "since Monday" is counted up to."""
    if not verdict.violations or not content.text:
        return verdict
    day = meal_day(content.metadata, row.received_at).day
    return replace(verdict, violations=with_days_counted(verdict.violations, content.text, day))


def _is_history(row: ComplaintHead, result: Result, content: Content) -> bool:
    """Whether a new model only names what was scored long ago, and finds it no graver."""
    was_as_grave = (row.severity or 0) >= (result.severity or Severity.LOW).rank
    day = meal_day(content.metadata, row.received_at).day
    return row.version == row.scored_version and was_as_grave and is_long_past(day, row.now)


def _answer(result: Result) -> tuple[object, ...]:
    """What a poller acts on. A rescoring that changes none of it publishes no revision."""
    states = [(part.state, part.error) for part in result.modalities.values()]
    named = {(each.category, each.modality, each.days) for each in result.violations}
    return result.status, result.severity, result.needs_review, states, named
