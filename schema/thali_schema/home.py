"""Where embedded mode keeps its files, and where a client finds it."""

import os
from pathlib import Path

from platformdirs import user_data_path

DEFAULT_PORT = 8000
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


def home_folder() -> Path:
    chosen = os.environ.get("THALI_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("thali")


def first_key_file(home: Path) -> Path:
    return home / "api-key"


def server_url_file(home: Path) -> Path:
    """Holds the address of the `thali serve` that last ran in this home."""
    return home / "server-url"
