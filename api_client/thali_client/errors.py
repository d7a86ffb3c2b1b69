"""What the client and the file reader raise. Every message can be shown to a user as it is."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thali_schema.problems import Problem


class ClientError(Exception):
    """The root of this package's errors."""


class FileError(ClientError):
    """A file as a whole cannot be read as complaints."""


class ConfigError(ClientError):
    """The server's address or the key is missing or unusable."""


class Unreachable(ClientError):
    """No usable answer came, retries included. The call may or may not have taken effect."""


class WaitTimeout(ClientError, TimeoutError):
    """The result was not complete in time. The complaint is safe, and will be scored."""


class ApiError(ClientError):
    """The server refused the call."""

    def __init__(self, problem: "Problem") -> None:
        super().__init__(problem)
        self.problem = problem
        self.status = problem.status

    def __str__(self) -> str:
        return f"{self.problem.detail} (HTTP {self.status})"


class Invalid(ApiError):
    """400, 413, 415 or 422: malformed or past a limit. `problem.errors` names the fields."""


class Unauthenticated(ApiError):
    """401: the key is unknown or revoked."""


class Forbidden(ApiError):
    """403: the key's role does not allow the call."""


class NotFound(ApiError):
    """404: unknown, or outside what the key may see."""


class Conflict(ApiError):
    """409: contradicts what is stored, or a cursor lies beyond the feed's head."""


class Erased(ApiError):
    """410: the complaint was erased."""


class Busy(ApiError):
    """429 or 5xx, for as long as the client kept trying."""
