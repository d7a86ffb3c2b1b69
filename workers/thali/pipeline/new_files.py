"""Photos and voice notes as they arrive, and the stand-ins for those that could not be sent."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

_NOT_SENT = "not-sent-"


@dataclass(frozen=True, slots=True)
class NewFile:
    digest: str
    data: bytes | None  # kept only if it may be readable
    error: str | None


def inspected(
    check: Callable[[bytes], str | None], files: Iterable[bytes], not_sent: Iterable[str] = ()
) -> list[NewFile]:
    found = {}
    for data in files:
        digest, error = hashlib.sha256(data).hexdigest(), check(data)
        found[digest] = NewFile(digest, None if error else data, error)
    for cause in not_sent:
        digest = _NOT_SENT + hashlib.sha256(cause.encode()).hexdigest()
        found[digest] = NewFile(digest, None, cause or "it was not sent")
    return list(found.values())


def replaced_by(new: Sequence[NewFile], sent: Sequence[NewFile], known: Iterable[str]) -> list[str]:
    """Each readable file replaces one that an earlier request reported as not sent."""
    restated = {file.digest for file in sent}
    awaited = [each for each in known if each.startswith(_NOT_SENT) and each not in restated]
    return awaited[: sum(file.data is not None for file in new)]
