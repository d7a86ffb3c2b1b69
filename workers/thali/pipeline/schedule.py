"""When parts are embedded and when they are fused."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from sqlalchemy import Connection

from thali.domain.modalities import KINDS
from thali.domain.text import fold
from thali.domain.urgent import tells_of_ill
from thali.pipeline.merge import MergedComplaint
from thali.settings import Settings
from thali.store import jobs, messages, photos, unread_timers, vectors
from thali.store.claims import SHORT, Line
from thali.store.complaint_rows import size_of
from thali.store.jobs import NewJob, Priority
from thali.store.scope import Scope
from thali.store.store import Store
from thali_schema.words import Modality, PartState, Pool

# Nobody waits for a backfill's first answer, and a short deadline would double its revisions.
_BACKFILL_DEADLINE_SECONDS = 3600
# A unit of work is about a usual part. Any pool also has to load the complaint's row.
_TEXT_BYTES, _PHOTO_BYTES, _ROW_CHARACTERS = 400, 5 * 2**20, 20_000
_FIELDS = 25
_FIRST_IN_LINE = (Priority.URGENT, Priority.URGENT_BACKFILL)


def line_of(merged: MergedComplaint, *, backfill: bool = False, in_bulk: bool = False) -> Line:
    is_first = merged.urgent or tells_of_ill(merged.metadata)
    if backfill:
        priority = Priority.URGENT_BACKFILL if is_first else Priority.BACKFILL
    else:
        priority = Priority.URGENT if is_first else Priority.LIVE
    return Line(priority, _flow(merged.sender, merged.home, in_bulk))


@lru_cache(maxsize=1024)
def _flow(sender: str, home: Scope, in_bulk: bool) -> str:
    parts = (sender, home.state, home.district, "in bulk" if in_bulk else None)
    return fold(", ".join(filter(None, parts))) or ""


def _work(merged: MergedComplaint) -> dict[Pool, int]:
    loading = 1 + size_of(merged.words, merged.metadata) // _ROW_CHARACTERS
    text = len((merged.words or "").encode()) // _TEXT_BYTES
    files = sum(map(len, merged.new_files.values())) // _PHOTO_BYTES
    return {
        Pool.IMAGE: loading + files + max(0, len(photos.readable(merged.photos)) - 1),
        Pool.TEXT: loading + text,
        Pool.METADATA: loading + len(merged.metadata) // _FIELDS,
        Pool.FUSION: loading + text // 10,
        Pool.AUDIO: 1,
    }


def fusion_by_deadline(settings: Settings, key: int, priority: Priority) -> NewJob:
    live = priority <= Priority.LIVE
    delay = settings.deadline_seconds if live else _BACKFILL_DEADLINE_SECONDS
    return NewJob(key, Pool.FUSION, priority, delay)


def after_change(
    store: Store,
    connection: Connection,
    changed: Sequence[MergedComplaint],
    lines: Mapping[int, Line],
    known: set[int],
) -> set[Pool]:
    """Store their files and messages, and queue their changed parts. Gives the pools to wake.

    `known` are the complaints that were stored before, and so may have jobs and vectors.
    """
    with_new_photos = [
        merged for merged in changed if any(KINDS[m].has_files for m in merged.changed)
    ]
    photos.save(connection, [row for merged in with_new_photos for row in merged.photos])
    messages.save(
        connection, [row for each in changed for row in each.conversation.unsaved.values()]
    )
    for merged in changed:
        for digest, data in merged.new_files.items():
            store.photos.put(connection, merged.key, digest, data)

    priorities = {key: line.priority for key, line in lines.items()}
    work = {merged.key: _work(merged) for merged in changed}

    def described(job: NewJob) -> NewJob:
        job.work = work[job.complaint_key][job.pool]
        job.flow = lines[job.complaint_key].flow + (", long" if job.work > SHORT else "")
        return job

    parts = [
        described(_part_job(merged, modality, priorities[merged.key]))
        for merged in changed
        for modality in merged.to_embed
        if merged.has(modality)
    ]
    parts += [
        described(audio_job(merged, priorities[merged.key]))
        for merged in changed
        if merged.conversation.has_new_notes
    ]
    urgent = (each for each in changed if priorities[each.key] in _FIRST_IN_LINE)
    unread = [each.key for each in urgent if each.to_embed - {Modality.IMAGE}]
    unread_timers.start(connection, Pool.TEXT, unread)
    spoken = [each.key for each in changed if each.conversation.has_new_notes]
    unread_timers.start(connection, Pool.AUDIO, spoken)
    unsettled = {job.complaint_key for job in parts if job.state is PartState.PENDING}
    to_queue = parts
    if known:
        # The new jobs go in first, so that `unsettled` sees them together with the older ones.
        jobs.enqueue(connection, parts)
        to_queue = []
        jobs.expedite(connection, {key: priorities[key] for key in known})
        unsettled |= jobs.unsettled(connection, known)
        for modality in Modality:
            grown = [d.key for d in changed if d.key in known and modality in d.changed]
            vectors.mark_partial(connection, grown, modality)
        for merged in changed:
            # A late message takes its place among the others, so the windows no longer fit.
            if merged.key in known and merged.has_other_further:
                vectors.discard(connection, merged.key, Modality.TEXT)

    fusions = [
        fusion_by_deadline(store.settings, key, priority)
        if key in unsettled
        else NewJob(key, Pool.FUSION, priority)
        for key, priority in priorities.items()
    ]
    jobs.enqueue(connection, [*to_queue, *map(described, fusions)])
    return {job.pool for job in parts + fusions if job.state is PartState.PENDING and not job.delay}


def _part_job(merged: MergedComplaint, modality: Modality, priority: Priority) -> NewJob:
    job = NewJob(merged.key, KINDS[modality].pool, priority)
    if KINDS[modality].has_files and not any(row.usable for row in merged.photos):
        job.state, job.error = PartState.FAILED, photos.errors(merged.photos)
    return job


def audio_job(merged: MergedComplaint, priority: Priority) -> NewJob:
    job, rows = NewJob(merged.key, Pool.AUDIO, priority), merged.conversation.rows
    if not merged.conversation.pending:
        is_heard = any(row.state is PartState.DONE for row in messages.voice_notes(rows))
        job.state, job.error = (
            PartState.DONE if is_heard else PartState.FAILED,
            messages.errors(rows),
        )
    return job


def after_parts_settle(connection: Connection, settled: Mapping[int, Priority]) -> set[Pool]:
    """Queue the fusions. The complaints are locked, so the last part sees all the others."""
    unsettled = jobs.unsettled(connection, settled)
    fusions = [NewJob(key, Pool.FUSION, priority) for key, priority in settled.items()]
    whole = [job for job in fusions if job.complaint_key not in unsettled]
    jobs.enqueue(connection, whole)
    # The others are fused at their deadline, or now if it has passed. A rescoring has none.
    partial = [
        job
        for job in fusions
        if job.complaint_key in unsettled and job.priority is not Priority.RESCORE
    ]
    jobs.enqueue(connection, partial, keep_deadline=True)
    return {Pool.FUSION} if whole else set()
