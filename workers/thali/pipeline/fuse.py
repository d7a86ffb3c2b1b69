"""The work of the fusion pool: join a complaint's vectors, score them, publish a revision."""

from collections.abc import Callable, Mapping, Sequence

from thali.domain.days import is_long_past, meal_day
from thali.domain.evidence import Content, Evidence, Scorer, Verdict
from thali.domain.modalities import KINDS
from thali.domain.reasons import Reason
from thali.pipeline import apart, follow_ups, publish, schedule
from thali.pipeline.step import Finish, Step
from thali.pipeline.verdicts import with_cut_photos, with_day, with_voice_notes
from thali.store import complaints, jobs, messages, photos, results, vectors
from thali.store.complaint_rows import ComplaintHead
from thali.store.jobs import Lease, NewJob, Part, Parts, Priority
from thali.store.store import Store
from thali.store.vectors import StoredEmbedding
from thali.triage import violations, workflow
from thali.triage.alerts.of_cases import CaseChanges
from thali_schema.models import ModelSpec
from thali_schema.results import Result
from thali_schema.words import Modality, PartState, Pool, Severity

_NOT_SUMMARISED = "it is scored, but the database refuses its rows for search, plots and incidents"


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
            said = messages.load(
                connection, [key for key in lease.keys if contents[key].has_messages]
            )
        outdated = {key: _outdated(parts[key], stored[key], contents[key]) for key in lease.keys}
        evidence = {
            key: Evidence({m: kept.embedding for m, kept in stored[key].items()}, contents[key])
            for key in lease.keys
            if not outdated[key]
        }
        verdicts = {
            key: with_voice_notes(
                with_cut_photos(verdict, photo_rows.get(key, ())), said.get(key, ())
            )
            for key, verdict in apart.score(self._loaded, evidence, said).items()
        }
        talk = follow_ups.without_violation(self._loaded, evidence, said)
        return self._publish(lease, parts, contents, verdicts, outdated, talk)

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        with self._store.read() as connection:
            parts = jobs.parts(connection, lease.keys)
        verdict = Verdict(reasons=[Reason.NOT_SCORED(cause=cause)])
        unread = dict.fromkeys(lease.keys, Content())
        return self._publish(lease, parts, unread, dict.fromkeys(lease.keys, verdict), {}, {})

    def _publish(
        self,
        lease: Lease,
        parts: Mapping[int, Parts],
        contents: Mapping[int, Content],
        verdicts: Mapping[int, Verdict],
        outdated: Mapping[int, list[Modality]],
        talk: Mapping[int, Sequence[str]],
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
                    verdict = with_day(verdicts[key], rows[key], contents[key])
                    new[key] = publish.result(rows[key], parts[key], verdict, self._spec.name)
            same_inputs = [key for key in new if rows[key].version == rows[key].scored_version]
            for key, old in results.newest(connection, same_inputs).items():
                if _answer(old) == _answer(new[key]):
                    del new[key]
            revisions = [(rows[key], result) for key, result in new.items()]
            for row, result in revisions:
                is_history = row.key in rescored and _is_history(row, result, contents[row.key])
                violations.note(row, result, may_raise_incidents=not is_history)
            changes = _changes(revisions, parts, held)
            harmless = {k for k in new.keys() & talk if follow_ups.are_harmless(talk[k], rows[k])}
            workflow.take_scores(connection, revisions, rescored, harmless)
            if not publish.publish(
                connection, revisions, scored=True, at_any_cost=lease.attempt > 1, changes=changes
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


def _changes(
    revisions: Sequence[tuple[ComplaintHead, Result]],
    parts: Mapping[int, Parts],
    priorities: Mapping[int, Priority],
) -> CaseChanges:
    changes = CaseChanges(row for row, _ in revisions)
    for row, result in revisions:
        has_new_inputs, priority = row.version != row.scored_version, priorities[row.key]
        if priority is Priority.RESCORE and not has_new_inputs:
            changes.quiet.add(row.key)
        if priority <= Priority.LIVE and has_new_inputs:
            changes.fresh.add(row.key)
        own = parts[row.key]
        if row.urgent:
            states = {own[Modality.TEXT].state, own[Modality.METADATA].state}
            is_read = result.severity and states <= {PartState.DONE, PartState.ABSENT}
            changes.note_reading(row.key, Pool.TEXT, is_read=bool(is_read))
        if own.audio.state is not PartState.ABSENT:
            is_heard = own.audio.state is PartState.DONE
            is_read = is_heard and own[Modality.TEXT].state is not PartState.PENDING
            changes.note_reading(row.key, Pool.AUDIO, is_read=is_read)
    return changes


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
