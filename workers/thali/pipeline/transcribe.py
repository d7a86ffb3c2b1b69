"""The work of the audio pool: turn one voice note into words, which join its complaint's text."""

import io
import wave
from collections.abc import Callable
from typing import Protocol

from thali.domain.errors import BadInput, PhotoMissing
from thali.domain.sound import Transcript
from thali.pipeline import schedule
from thali.pipeline.conversation import Conversation
from thali.pipeline.intake import load_merged, save_inputs
from thali.pipeline.step import Finish, Step
from thali.store import complaints, jobs, messages
from thali.store.jobs import Lease, Part
from thali.store.messages import MessageRow
from thali.store.store import Store
from thali.triage import workflow
from thali_schema.models import ModelSpec
from thali_schema.words import PartState, Pool


class Transcriber(Protocol):
    def transcribe(self, data: bytes, beat: Callable[[], None]) -> Transcript: ...


class Transcribe(Step[str, Transcriber]):
    """Its model is a setting, and no part of the model that scores."""

    batch_limit = 1

    def __init__(self, store: Store, load: Callable[[str], Transcriber]) -> None:
        super().__init__(store, Pool.AUDIO, load)

    def preload(self, model: ModelSpec | None) -> None:
        """A promotion changes nothing here."""

    def start(self, lease: Lease) -> Finish:
        return lambda: self._settle(lease, self._transcribed)

    def give_up(self, lease: Lease, cause: str) -> set[Pool]:
        return self._settle(lease, lambda _: cause)

    def _spec_of(self, model: ModelSpec) -> str:
        return self._store.settings.speech_model

    def _try(self, loaded: Transcriber) -> None:
        loaded.transcribe(_silence(), self.on_progress)

    def _transcribed(self, note: MessageRow) -> Transcript | str:
        try:
            with self._store.read() as connection:
                sound = self._store.photos.get(connection, note.complaint_key, note.digest or "")
            return self._loaded.transcribe(sound, self.on_progress)
        except PhotoMissing:
            return "its file is missing from the store"
        except BadInput as error:
            return error.cause

    def _settle(self, lease: Lease, read: Callable[[MessageRow], Transcript | str]) -> set[Pool]:
        """One note at a time, so that its words do not wait for the next, nor other complaints."""
        [key] = lease.keys
        with self._store.read() as connection:
            waiting = Conversation(messages.load(connection, [key])[key]).pending
        outcomes = {note.position: read(note) for note in waiting[:1]}
        with self._store.write() as connection:
            complaints.lock(connection, [key])
            [row] = complaints.load(connection, [key])
            merged = load_merged(connection, [row])[row.id]
            # The lease need not hold: a further note ends it, and a sound's words stay the same.
            note = next((n for n in merged.conversation.pending if n.position in outcomes), None)
            if note is None:  # it was erased, or another worker was quicker
                job = schedule.audio_job(merged, lease.priorities[key])
                if job.state is PartState.PENDING:
                    jobs.release(connection, lease, attempts=0)
                    return {Pool.AUDIO}
                part = Part(job.state, job.error) if job.error else Part(PartState.DONE)
                return schedule.after_parts_settle(
                    connection, jobs.settle(connection, lease, {key: part})
                )
            merged.conversation.settle(note, outcomes[note.position])
            save_inputs(connection, [merged], [row])
            line = schedule.line_of(merged, backfill=lease.priorities[key] > jobs.Priority.LIVE)
            pools = schedule.after_change(self._store, connection, [merged], {key: line}, {key})
            workflow.take_words(connection, [key])
            return pools


def _silence() -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(32_000))
    return file.getvalue()
