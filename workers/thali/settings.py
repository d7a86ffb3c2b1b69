"""Settings, read from the environment."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from thali.errors import SetupError
from thali_schema.home import home_folder

IN_PROCESS_BROKER = "memory://localhost/"


@dataclass(frozen=True, repr=False)  # the URLs hold passwords
class Settings:
    home: Path
    database_url: str
    broker_url: str = IN_PROCESS_BROKER
    photo_store: str = "database"
    deadline_seconds: float = 5
    """How long fusion waits for a live complaint's pending parts."""
    lease_seconds: float = 12
    """How long a silent worker keeps its batch."""
    stuck_seconds: float = 15
    """A worker ends itself when a batch overruns by this much what its size accounts for."""
    max_backlog: int = 100_000
    """With this many complaints unfinished, batches are refused."""
    retention_days: float | None = None
    """Complaints are erased this long after they were received."""

    @classmethod
    def from_environment(cls) -> Self:
        home = home_folder()
        broker_url = os.environ.get("THALI_BROKER_URL")
        if broker_url and not broker_url.startswith(("redis://", "rediss://")):
            raise SetupError("THALI_BROKER_URL must start with redis:// or rediss://")
        return cls(
            home=home,
            database_url=os.environ.get("THALI_DATABASE_URL") or sqlite_url(home),
            broker_url=broker_url or IN_PROCESS_BROKER,
            photo_store=os.environ.get("THALI_PHOTO_STORE") or cls.photo_store,
            deadline_seconds=_positive("THALI_DEADLINE_SECONDS", cls.deadline_seconds),
            lease_seconds=_positive("THALI_LEASE_SECONDS", cls.lease_seconds),
            stuck_seconds=_positive("THALI_STUCK_SECONDS", cls.stuck_seconds),
            max_backlog=math.ceil(_positive("THALI_MAX_BACKLOG", cls.max_backlog)),
            retention_days=_positive("THALI_RETENTION_DAYS", 0) or None,
        )

    def require_shared_broker(self) -> None:
        if self.broker_url == IN_PROCESS_BROKER:
            raise SetupError(
                "separate processes need a shared broker: set THALI_BROKER_URL to a redis:// "
                "address, or run everything in one process with 'thali serve'"
            )


def sqlite_url(folder: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(folder / "thali.db")).render_as_string()


def _positive(variable: str, default: float) -> float:
    given = os.environ.get(variable)
    if not given:
        return default
    try:
        value = float(given)
    except ValueError:
        value = 0
    if not 0 < value < 1e9:
        raise SetupError(f"{variable} must be a number above 0, not '{given}'")
    return value
