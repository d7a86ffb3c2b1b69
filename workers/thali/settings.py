"""Every setting. Each is read from the environment variable `THALI_` + its name in capitals."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_cache_path
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from thali.domain.errors import SetupError
from thali_schema.home import DEFAULT_URL, ClientSettings, Folder

IN_PROCESS_BROKER = "memory://localhost/"
DEFAULT_SPEECH_MODEL = "openai/whisper-large-v3-turbo"

_Positive = Annotated[float, Field(gt=0, lt=1e9)]
_ANY_CASE = BeforeValidator(str.lower)
_Secret = Annotated[str, BeforeValidator(str.strip), Field(repr=False)]
_NEEDED_TOGETHER = (
    ("whatsapp_app_secret", "whatsapp_verify_token", "whatsapp_access_token"),
    ("kobo_secret", "kobo_url", "kobo_token"),
)


def origins_in(hosts: str) -> list[str]:
    """From names or addresses that commas part. A bare name is reached by HTTPS."""
    return [
        host if "://" in host else f"https://{host}" for host in hosts.replace(",", " ").split()
    ]


def _web_address(given: str) -> str:
    parts = urlsplit(given)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give an address that starts with https://")
    return given.rstrip("/")


_Address = Annotated[str, AfterValidator(_web_address)]
_Hosts = Annotated[
    str, AfterValidator(lambda given: ",".join(map(_web_address, origins_in(given))))
]


def sqlite_url(folder: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(folder / "thali.db")).render_as_string()


class Settings(ClientSettings):
    database_url: str = Field(default_factory=lambda given: sqlite_url(given["home"]), repr=False)
    broker_url: str = Field(IN_PROCESS_BROKER, pattern="^rediss?://", repr=False)
    photo_store: str = "database"
    deadline_seconds: _Positive = 5  # how long fusion waits for a live complaint's pending parts
    lease_seconds: _Positive = 12  # how long a silent worker keeps its batch
    stuck_seconds: _Positive = 15  # how far a batch may overrun before its worker ends itself
    max_backlog: _Positive = 100_000  # with this many complaints unfinished, batches are refused
    retention_days: _Positive | None = None  # complaints are erased at this age
    photo_position: Annotated[bool, BeforeValidator(lambda given: given == "1")] = False
    speech_model: str = Field(DEFAULT_SPEECH_MODEL, min_length=1)
    device: str = "auto"
    threads: int | None = Field(None, ge=1)
    precision: Literal["auto", "int8", "wide", "float32"] = "auto"
    cache: Folder = Field(default_factory=lambda: user_cache_path("thali"))
    log_format: Annotated[Literal["text", "json"], _ANY_CASE] | None = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] | None = None
    public_url: _Address = ""  # as officers' browsers reach the console
    whatsapp_app_secret: _Secret = ""
    whatsapp_verify_token: _Secret = ""
    whatsapp_access_token: _Secret = ""
    whatsapp_graph_url: _Address = "https://graph.facebook.com/v25.0"
    whatsapp_media_hosts: _Hosts = "lookaside.fbsbx.com"
    whatsapp_window_hours: _Positive = 12  # a longer silence starts another complaint
    whatsapp_reply_seconds: _Positive = 10  # the silence after which she is answered
    kobo_secret: _Secret = ""
    kobo_url: _Address = ""
    kobo_token: _Secret = ""
    kobo_media_hosts: _Hosts = ""

    @classmethod
    def from_environment(cls) -> "Settings":
        try:
            return cls()._with_whole_channels()
        except ValidationError as error:
            first = error.errors()[0]
        variable, given = first["loc"][0], first["input"]
        if variable == "THALI_BROKER_URL":  # not quoted, as it holds a password
            cause = "must start with redis:// or rediss://"
        elif first["type"] == "literal_error":
            cause = f"is '{given}': use {first['ctx']['expected']}"
        elif first["type"] == "value_error":
            cause = f"is '{given}': {first['ctx']['error']}"
        else:
            whole = "whole " if variable == "THALI_THREADS" else ""
            cause = f"must be a {whole}number above 0, not '{given}'"
        raise SetupError(f"{variable} {cause}")

    def console_url(self, own: str = "") -> str:
        """For links. `own` is where the calling process itself serves."""
        file = self.server_url_file
        given = self.public_url or self.url or own
        return (given or (file.read_text() if file.exists() else DEFAULT_URL)).strip().rstrip("/")

    def _with_whole_channels(self) -> "Settings":
        for names in _NEEDED_TOGETHER:
            values = {f"THALI_{name.upper()}": getattr(self, name) for name in names}
            missing = [variable for variable, value in values.items() if not value]
            if 0 < len(missing) < len(names):
                raise SetupError(f"a channel is only half set up: also set {' and '.join(missing)}")
            for variable, value in values.items():
                if not (value.isascii() and value.isprintable()):
                    raise SetupError(f"{variable} has a character that is not ASCII: copy it again")
        return self

    @classmethod
    def isolated(cls, home: Path, **changes: Any) -> "Settings":
        """The defaults, whatever the environment says, with a SQLite file in `home`."""
        return cls.model_construct(home=home, **changes)

    @property
    def has_database(self) -> bool:
        """False only before the home's own SQLite file has been made."""
        return self.database_url != sqlite_url(self.home) or (self.home / "thali.db").exists()

    def require_shared_broker(self) -> None:
        if self.broker_url == IN_PROCESS_BROKER:
            raise SetupError(
                "separate processes need a shared broker: set THALI_BROKER_URL to a redis:// "
                "address, or run everything in one process with 'thali serve'"
            )
