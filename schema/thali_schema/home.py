"""The settings that the client shares with the service: the home folder, an address and a key."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import AfterValidator, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

DEFAULT_URL = "http://127.0.0.1:8000"


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError as error:
        raise ValueError("it starts with the home of an unknown user") from error


Folder = Annotated[Path, AfterValidator(_absolute)]


class ClientSettings(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=lambda name: f"THALI_{name.upper()}",
        case_sensitive=True,
        env_ignore_empty=True,
        validate_default=False,
        frozen=True,
    )

    home: Folder = Field(default_factory=lambda: user_data_path("thali"))
    url: str = ""
    api_key: str = Field("", repr=False)

    @property
    def first_key_file(self) -> Path:
        return self.home / "api-key"

    @property
    def server_url_file(self) -> Path:
        """Holds the address of the `thali serve` that last ran in this home."""
        return self.home / "server-url"
