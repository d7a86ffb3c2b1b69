"""Loads the speech model in a process that also serves and scores, which it must not disturb."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from thali.domain.errors import Unavailable
from thali.logs import describe
from thali.pipeline.transcribe import Transcriber

_RETRY_SECONDS = 60
_NICENESS = 15


class BackgroundLoader:
    """A model that cannot be had, as with no internet, only holds up the voice notes."""

    def __init__(self, load: Callable[[str], Transcriber]) -> None:
        self._load = load
        self._failure = 0.0, ""

    def __call__(self, source: str) -> Transcriber:
        until, cause = self._failure
        if time.monotonic() < until:
            raise Unavailable(cause)
        try:
            with ThreadPoolExecutor(1, initializer=_give_way) as loader:
                return loader.submit(self._load, source).result()
        except Exception as error:
            cause = f"the speech model cannot be loaded: {describe(error)}"
            self._failure = time.monotonic() + _RETRY_SECONDS, cause
            raise Unavailable(cause) from error


def _give_way() -> None:
    """On Linux a thread has its own priority, and the model's threads inherit this one's."""
    if sys.platform == "linux":
        own = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, own, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, own)))
