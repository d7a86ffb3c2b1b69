"""A file in which a worker process leaves its health, for a probe that must start quickly."""

import json
import socket
import time
from dataclasses import asdict, dataclass
from pathlib import Path

_STALE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Health:
    says: str
    ready: bool
    live: bool  # false only where a restart would help


def file_for(home: Path, pool: str) -> Path:
    """With the host's name, because containers may share a home."""
    return home / "health" / f"{pool}@{socket.gethostname()}.json"


def write(file: Path, health: Health) -> None:
    file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(".new")
    draft.write_text(json.dumps(asdict(health)))
    draft.replace(file)


def read(file: Path) -> Health:
    silence = time.time() - file.stat().st_mtime
    if silence > _STALE_SECONDS:
        return Health(f"silent for {silence:,.0f} s", ready=False, live=False)
    return Health(**json.loads(file.read_text()))
