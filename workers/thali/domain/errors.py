"""thali's errors. Messages name the cause and never quote a complaint."""


class ThaliError(Exception):
    """Has a message that can be shown to the user as it is."""


class SetupError(ThaliError):
    """A setting, the schema or the installation is wrong; an operator must act."""


class MachineFault(ThaliError):
    """The machine failed, not the input: the same work can succeed later or elsewhere."""


class Unavailable(MachineFault):
    """The database or the photo store cannot be reached just now."""


class PhotoOutOfReach(Unavailable):
    """One complaint's photo cannot be fetched just now. Other photos may be readable."""

    def __init__(self, cause: str, complaint_key: int) -> None:
        super().__init__(cause)
        self.complaint_key = complaint_key


class PhotoMissing(ThaliError):
    """The right photo store answers, and does not have the file."""

    def __init__(self, complaint_key: int, digest: str) -> None:
        super().__init__("the file is missing from the photo store")
        self.complaint_key = complaint_key
        self.digest = digest


class Stuck(MachineFault):
    """A batch has taken too long. Only ending the process can stop it."""


class Overloaded(ThaliError):
    """The backlog is full: the same request can succeed later."""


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


class OutOfScope(BadInput):
    """It names a place for which the key may not send."""


class Erased(BadInput):
    """Only the complaint's tombstone is left."""


class Unauthenticated(ThaliError):
    """No valid key."""


class Forbidden(ThaliError):
    """The key's role does not allow it."""
