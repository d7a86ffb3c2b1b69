"""Scores a stream of complaints with every pool, in this process, and stores nothing."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from thali.domain.errors import BadInput
from thali.domain.evidence import FileSource
from thali.pipeline.intake import Arrival, accept
from thali.pools.steps import step_for
from thali.pools.worker_group import WorkerGroup
from thali.settings import Settings
from thali.store import results
from thali.store.store import Store
from thali_schema.complaints import Submission
from thali_schema.models import ModelSpec
from thali_schema.results import Result
from thali_schema.words import Pool

Tag = TypeVar("Tag")
_CHUNK = 256
_CHUNK_PHOTO_BYTES = 32 * 2**20


def score_all(
    tagged: Iterable[tuple[Tag, Submission]],
    model: ModelSpec,
    files: FileSource,
    device: str | None,
) -> Generator[tuple[Tag, Result | BadInput], None, None]:
    """One result for each complaint, in the order given. Only encoders with work are loaded."""
    with TemporaryDirectory(prefix="thali-") as folder:
        settings = Settings.isolated(
            Path(folder), speech_model=Settings.from_environment().speech_model
        )
        with closing(Store(settings)) as store:
            store.migrate(model, files)
            steps = [step_for(store, pool, device) for pool in Pool]
            with WorkerGroup(store, steps, lazy=True) as group:
                waiting: deque[tuple[Tag, str]] = deque()
                for chunk in _chunks(tagged):
                    arrivals = [Arrival("score", submission) for _, submission in chunk]
                    taken = accept(store, group.wake, arrivals, backfill=True)
                    for (tag, _), each in zip(chunk, taken, strict=True):
                        if isinstance(each.outcome, BadInput):
                            yield tag, each.outcome
                        elif each.outcome == "created":
                            waiting.append((tag, each.complaint_id))
                # Results wait for the whole file: its last row may add to its first complaint.
                while waiting:
                    yield from _finished(store, group, waiting)


def _chunks(tagged: Iterable[tuple[Tag, Submission]]) -> Iterator[list[tuple[Tag, Submission]]]:
    chunk: list[tuple[Tag, Submission]] = []
    photo_bytes = 0
    for tag, submission in tagged:
        chunk.append((tag, submission))
        photo_bytes += sum(map(len, (*submission.photos, *submission.audio)))
        if len(chunk) == _CHUNK or photo_bytes > _CHUNK_PHOTO_BYTES:
            yield chunk
            chunk, photo_bytes = [], 0
    if chunk:
        yield chunk


def _finished(
    store: Store, group: WorkerGroup, waiting: deque[tuple[Tag, str]]
) -> Iterator[tuple[Tag, Result]]:
    """Take the complete results off the front of the line; pause if there are none."""
    group.raise_fault()
    with store.read() as connection:
        newest = results.current_by_id(connection, [each for _, each in islice(waiting, _CHUNK)])
    complete = {each: result for each, result in newest.items() if result.status == "complete"}
    if waiting[0][1] not in complete:
        time.sleep(0.05)
    while waiting and waiting[0][1] in complete:
        tag, complaint_id = waiting.popleft()
        yield tag, complete[complaint_id]
