"""Log lines that hold nothing of a complaint but its ID."""

import logging
import traceback
from types import TracebackType

from thali.errors import ThaliError


def describe(error: BaseException) -> str:
    """A library's message may quote its input, so only thali's own are given."""
    return str(error) if isinstance(error, ThaliError) else type(error).__name__


class _Formatter(logging.Formatter):
    def formatException(
        self,
        ei: tuple[type[BaseException], BaseException, TracebackType | None]
        | tuple[None, None, None],
    ) -> str:
        _, error, frames = ei
        return "".join(traceback.format_tb(frames)) + (describe(error) if error else "")


def configure(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("thali").setLevel(level)
