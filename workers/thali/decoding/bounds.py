"""How a decoder process limits itself. Only Linux can limit memory, and Windows nothing."""

import ctypes
import errno
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

MEMORY_BYTES = 512 * 2**20  # for one photo
_LEFTOVER_BYTES = 112 * 2**20  # of those, what libraries may keep from earlier photos
_PR_SET_PDEATHSIG = 1


def confine() -> None:
    """From now on the process ends with its parent, and can grow by `MEMORY_BYTES` at most."""
    for each in (signal.SIGINT, signal.SIGTERM):  # the parent may still finish its batch
        signal.signal(each, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        data_pages = int(Path("/proc/self/statm").read_text().split()[5])
        limit = data_pages * resource.getpagesize() + MEMORY_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the photo


def require_room() -> None:
    """Raises if the machine or earlier photos leave too little, so that no photo is blamed."""
    np.empty(MEMORY_BYTES - _LEFTOVER_BYTES, np.uint8)


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Past it the kernel ends the process with SIGPROF, even inside native code."""
    if sys.platform == "win32":
        yield
        return
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@contextmanager
def native_memory_errors() -> Iterator[None]:
    """The JPEG, WebP and AVIF libraries report a lack of memory as damage. `errno` knows better."""
    if sys.platform != "linux":
        yield
        return
    location = ctypes.CDLL(None).__errno_location
    location.restype = ctypes.POINTER(ctypes.c_int)
    last_error = location().contents
    last_error.value = 0
    try:
        yield
    except Exception as error:
        if last_error.value == errno.ENOMEM:
            raise MemoryError from error
        raise
