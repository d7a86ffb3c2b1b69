"""The one tree of errors. Messages name the cause and never quote a complaint."""


class ThaliError(Exception):
    """Has a message that can be shown to the user as it is."""


class SetupError(ThaliError):
    """A setting, the schema or the installation is wrong; an operator must act."""


class MachineFault(ThaliError):
    """The machine failed, not the input: the same work can succeed later or elsewhere."""


class Unavailable(MachineFault):
    """The database or the photo store cannot be reached just now."""


class DeviceFault(MachineFault):
    """The accelerator or its runtime broke. The worker must end."""


class BadInput(ThaliError):
    """The input is at fault, so trying again cannot help."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field


class Malformed(BadInput):
    """The request cannot be parsed."""


class TooLarge(BadInput):
    """Past a stated limit."""


class Conflict(BadInput):
    """Contradicts what is stored."""


class NotFound(BadInput):
    """Unknown, or outside what the key may see."""


class Erased(BadInput):
    """Only the complaint's tombstone is left."""


class Unauthenticated(ThaliError):
    """No valid key."""


class Forbidden(ThaliError):
    """The key's role does not allow it."""
