"""Starts decoder processes as they are needed, and judges whose fault it is when one ends."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar, cast

from thali.domain.errors import BadInput, ThaliError, Unavailable
from thali.domain.photos import DAMAGED, TOO_SLOW
from thali.settings import Settings

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_COMMAND = (sys.executable, "-P", "-m", "thali.decoding.child")
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # or it takes memory for each core
    # These make glibc keep one heap from photo to photo, which spares it page faults.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
_FROZEN_SECONDS = 300  # a frozen decoder uses no CPU time, so its own limit never ends it


class DecoderKilled(ThaliError, MemoryError):
    """Not the photo's fault. A machine that keeps killing decoders is likely short of memory."""


class _Ended(Exception):
    """Its message is the name of the signal, or the exit code."""


class Decoders:
    def __init__(self, most: int) -> None:
        # These threads give turns in order. They also last, and a child ends with its thread.
        self._turns = ThreadPoolExecutor(most, "thali-decoder")
        self._idle: list[_Decoder] = []
        self._working: set[int] = set()

    @property
    def busy(self) -> bool:
        return bool(self._working)

    def run(
        self, job: Callable[Arguments, Answer], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Answer:
        """Raises `BadInput` only if the photo is at fault."""
        answer = self._turns.submit(self._run, partial(job, *given, **named)).result()
        if isinstance(answer, BadInput):
            raise answer
        return cast(Answer, answer)

    def _run(self, job: Callable[[], object]) -> object:
        self._working.add(threading.get_ident())
        try:
            with suppress(_Ended):  # an earlier photo or a stray signal may have ended it
                return self._ask(self._take(), job)
            return self._ask(_Decoder(), job)
        except _Ended as end:
            if str(end) in ("SIGSEGV", "SIGABRT", "SIGFPE"):
                return BadInput(DAMAGED)
            raise DecoderKilled(f"the photo decoder was stopped twice ({end})") from None
        finally:
            self._working.remove(threading.get_ident())

    def _take(self) -> "_Decoder":
        with suppress(IndexError):
            return self._idle.pop()
        return _Decoder()

    def _ask(self, decoder: "_Decoder", job: Callable[[], object]) -> object:
        try:
            answer = decoder.answer(job)
        except _Ended as end:
            if str(end) == "SIGPROF":
                return BadInput(TOO_SLOW)
            raise
        self._idle.append(decoder)
        return answer


class _Decoder:
    def __init__(self) -> None:
        try:
            self._process = subprocess.Popen(
                [*_COMMAND, str(Settings.from_environment().stuck_seconds)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _TUNING,
            )
            self.answer(None)  # it says when it is ready
        except (OSError, _Ended) as error:
            raise Unavailable(f"the photo decoder cannot start: {error}") from error

    def answer(self, job: Callable[[], object] | None) -> object:
        process = self._process
        assert process.stdin and process.stdout
        deadline = threading.Timer(_FROZEN_SECONDS, process.kill)
        deadline.daemon = True
        deadline.start()
        try:
            if job:
                pickle.dump(job, process.stdin)
                process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            process.communicate()  # closes the pipes, and waits
            code = process.returncode
            raise _Ended(signal.Signals(-code).name if code < 0 else f"exit code {code}") from None
        finally:
            deadline.cancel()


# Their numbers bound the memory, whatever the number of cores. Each has its own processes, so
# that under `thali serve` no page waits behind an import.
FOR_SCORING = Decoders(12)
FOR_SERVING = Decoders(1)
