"""One `thali serve` to a home: a second would take over the address that commands look up."""

from collections.abc import Iterator
from contextlib import contextmanager

from thali.domain.errors import SetupError
from thali.settings import Settings

_FILE = "serve.lock"
_WAIT_SECONDS = 1  # `thali doctor` takes the lock for a moment


@contextmanager
def held(settings: Settings, wait: float = _WAIT_SECONDS) -> Iterator[None]:
    """The system frees the lock however the process ends."""
    from filelock import FileLock, Timeout  # not in the `server` extra, which has the doctor

    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(settings.home / _FILE).acquire(wait)
    except Timeout:
        file = settings.server_url_file
        where = f" (at {file.read_text().strip()})" if file.exists() else ""
        raise SetupError(
            f"'thali serve' is already running in {settings.home}{where}: "
            "stop it, or give this one another THALI_HOME"
        ) from None
    with lock:
        yield


def holder(settings: Settings) -> str | None:
    """Says so if one is running."""
    try:
        if (settings.home / _FILE).exists():
            with held(settings, wait=0):
                return None
    except SetupError as error:
        return str(error).rpartition(": ")[0]
    except (OSError, ModuleNotFoundError):  # another user's home, or another installation's
        pass
    return None
