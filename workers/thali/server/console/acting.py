"""The form by which an officer acts on a complaint or an incident, and its confirmation."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from thali.domain.errors import BadInput, Conflict
from thali.server.console import pages, session
from thali.triage import workflow
from thali_schema.cases import Action, Handling, TrailEntry
from thali_schema.values import Text
from thali_schema.words import Outcome, Progress, Severity


class ActionForm(BaseModel):
    """One form has all the buttons, so that a note that was typed is kept whichever is pressed."""

    csrf: str = ""
    action: Literal["acknowledge", "close", "reopen", "note", "look", "place"] | Severity
    note: Text = None
    outcome: Annotated[Outcome | None, BeforeValidator(lambda chosen: chosen or None)] = None
    seen: int = Field(0, ge=0, lt=2**31)
    steps: int | None = Field(None, ge=0)  # how long the trail was
    back: str = "/"

    def check_fresh(self, officer: str, handling: Handling, trail: Sequence[TrailEntry]) -> bool:
        """Whether her page was up to date. If not, only a note may be saved from it.

        The version leaves notes out, but a colleague's note is how news by phone comes in.
        """
        later = trail[len(trail) if self.steps is None else self.steps :]
        has_news = any(entry.actor != officer for entry in later)
        is_fresh = self.seen == handling.version and not has_news
        reopens = self.action == "reopen" and handling.progress != Progress.NEW
        if (has_news and self.action != "note") or (reopens and not is_fresh):
            raise workflow.stale()
        return is_fresh

    def as_action(self) -> Action:
        if self.action == "note" and not self.note:
            raise BadInput("write the note first", "note")
        outcome = self.outcome if self.action == "close" else None
        return Action(action=self.action, seen=self.seen, note=self.note, outcome=outcome)


def status_of(refusal: BadInput | None) -> int:
    return 409 if isinstance(refusal, Conflict) else 422 if refusal else 200


def confirm(request: Request, form: ActionForm, page: str, *, was_fresh: bool) -> Response:
    """Go back to where she was, and say what was done. After closing that is the list."""
    if form.action == "close":
        return pages.see_done(request, session.local_path(form.back), form.action, page)
    is_unseen = form.action == "note" and not was_fresh
    return pages.see_done(request, page, "stale-note" if is_unseen else form.action)
