"""A form's photos and voice notes. Each is tried now, while she can still make another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile

from thali.decoding import sound_jobs
from thali.decoding.jobs import try_reading
from thali.decoding.pool import FOR_SERVING
from thali.domain import sound
from thali.domain.errors import BadInput
from thali.server.console import refusals
from thali.server.console.language import Language


class Upload(NamedTuple):
    name: str
    data: bytes


async def read(form: FormData, field: str) -> list[Upload]:
    files = [each for each in form.getlist(field) if isinstance(each, UploadFile)]
    return [Upload(file.filename, await file.read()) for file in files if file.filename]


def check(t: Language, photos: Sequence[Upload], notes: Sequence[Upload]) -> None:
    def named() -> Iterator[str]:
        kinds = (t("Photo"), photos, _fault_of_photo), (t("Voice note"), notes, _fault_of_note)
        for noun, files, fault_of in kinds:
            for n, (name, data) in enumerate(files, 1):
                if cause := fault_of(data):
                    yield f"{noun} {n} ({name}): {t.cause(cause)}"

    if faults := list(named()):
        cure = t("Remove or replace these files, and file the complaint again.")
        raise refusals.BadFiles("\n".join([*faults, cure]))


def _fault_of_photo(data: bytes) -> str | None:
    try:
        FOR_SERVING.run(try_reading, data)
    except BadInput as error:
        return error.cause
    return None


def _fault_of_note(data: bytes) -> str | None:
    """Only its first second is decoded. Damage further on makes its transcript doubtful."""
    if cause := sound.check_sound(data):
        return cause
    try:
        FOR_SERVING.run(sound_jobs.decode, data, 1)
    except BadInput as error:
        return sound.NO_SOUND if error.cause == sound.NO_SOUND else sound.DAMAGED
    return None
