"""Cases: what officers have done about a complaint. Incidents are handled in the same way."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from thali_schema.values import Open, Request, Text
from thali_schema.words import Outcome, Progress, Severity

Seen = Annotated[
    Annotated[int, Field(ge=0, lt=2**31)] | None,
    Field(description="The `version` that the officer had before her. A stale one is a 409."),
]


class Handling(BaseModel):
    progress: Open[Progress]
    reopened: bool = Field(description="It came back after an officer's action, and is unseen.")
    owner: str | None = Field(description="Who acknowledged it.")
    closed_at: datetime | None
    outcome: Open[Outcome] | None
    version: int = Field(description="Rises with every change of evidence, level or state.")


class Case(Handling):
    level: Severity | None = Field(
        description="The level that counts: the label, unless later evidence is graver; else "
        "the model's."
    )
    due_at: datetime | None = Field(
        description="By when a new case should be acknowledged, or an acknowledged one closed."
    )


class Action(Request):
    action: Literal["acknowledge", "close", "reopen", "note"]
    seen: Seen = None
    note: Text = None
    outcome: Outcome | None = Field(None, description="Only with `close`.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.action in ("acknowledge", "close") and self.seen is None:
            raise ValueError(f"'{self.action}' needs 'seen', the version that was read")
        if self.action == "note" and not self.note:
            raise ValueError("the note is empty")
        if self.outcome and self.action != "close":
            raise ValueError("only 'close' takes an outcome")
        return self


class TrailEntry(BaseModel):
    at: datetime
    actor: str
    action: Open[
        Literal[
            "acknowledge",
            "close",
            "reopen",
            "note",
            "label",
            "edit",
            "place",
            "return",
            "alert",
            "alert_grouped",
            "alert_failed",
        ]
    ] = Field(
        description="thali's own are `return`, when it reopened the case; `alert`, for a delivery; "
        "`alert_grouped`, when another alert stood for it; and `alert_failed`, until it succeeds."
    )
    note: str | None = None
    detail: str | None = Field(
        None,
        description="A label's level, a closing's outcome, the parts that were edited, the place "
        "that was chosen, an alert's rule, or what caused a return: `evidence`, `model`, `label` "
        "or `place`.",
    )


class Trail(BaseModel):
    actions: list[TrailEntry] = Field(description="Oldest first.")
