"""The form by which an officer acts on a complaint or an incident, and its confirmation."""

from typing import Annotated, Literal

from fastapi import Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from thali.domain.errors import BadInput, Conflict
from thali.server.console import pages, session
from thali_schema.cases import Action
from thali_schema.values import Text
from thali_schema.words import Outcome, Severity


class ActionForm(BaseModel):
    """One form has all the buttons, so that a note that was typed is kept whichever is pressed."""

    csrf: str = ""
    action: Literal["acknowledge", "close", "reopen", "note", "look"] | Severity
    note: Text = None
    outcome: Annotated[Outcome | None, BeforeValidator(lambda chosen: chosen or None)] = None
    seen: int = Field(0, ge=0, lt=2**31)
    back: str = "/"

    def as_action(self) -> Action:
        if self.action == "note" and not self.note:
            raise BadInput("write the note first", "note")
        outcome = self.outcome if self.action == "close" else None
        return Action(action=self.action, seen=self.seen, note=self.note, outcome=outcome)


def status_of(refusal: BadInput | None) -> int:
    return 409 if isinstance(refusal, Conflict) else 422 if refusal else 200


def confirm(request: Request, form: ActionForm, page: str) -> Response:
    """Go back to where she was, and say what was done. After closing that is the list."""
    if form.action == "close":
        return pages.see_done(request, session.local_path(form.back), form.action, page)
    return pages.see_done(request, page, form.action)
