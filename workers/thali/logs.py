"""Log lines that hold nothing of a complaint but its ID.

Give a line its fields with `extra={"facts": {...}}`.
"""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from thali.domain.errors import ThaliError
from thali.settings import Settings

TRAFFIC = "thali.traffic"
"""The logger with a line for each commit of a sender's complaints, and for each batch."""


def describe(error: BaseException) -> str:
    """A library's message may quote its input, so only thali's own are given."""
    return str(error) if isinstance(error, ThaliError) else type(error).__name__


def _trace(record: logging.LogRecord) -> str | None:
    _, error, frames = record.exc_info or (None, None, None)
    return "".join(traceback.format_tb(frames)) + describe(error) if error else None


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {record.getMessage()}"
        for name, value in getattr(record, "facts", {}).items():
            line += f" {name}={json.dumps(value)}"
        trace = _trace(record)
        return f"{line}\n{trace}" if trace else line


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        trace = _trace(record)
        return json.dumps(line | {"trace": trace} if trace else line)


def configure(level: int = logging.INFO) -> None:
    """A service logs JSON, unless a person is watching: then text, with no line for each batch."""
    watched = sys.stderr.isatty() or level > logging.INFO
    settings = Settings.from_environment()
    form = settings.log_format or ("text" if watched else "json")
    chosen = settings.log_level or logging.getLevelName(level).lower()
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if form == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("thali").setLevel(chosen.upper())
    logging.getLogger(TRAFFIC).disabled = form == "text" and chosen != "debug"
