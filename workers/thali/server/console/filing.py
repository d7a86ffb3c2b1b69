"""The form by which a complaint is filed."""

from collections.abc import Mapping
from datetime import datetime
from urllib.parse import urlencode
from uuid import uuid4

from fastapi import Request, Response
from pydantic import ValidationError

from thali.domain.days import INDIA
from thali.domain.errors import BadInput
from thali.pipeline.intake import Arrival
from thali.server import access, bodies, problems
from thali.server.console import pages, session
from thali.server.console.session import Sender
from thali.server.service import Shared
from thali_schema.complaints import Submission

router = pages.new_router()


def _form(
    request: Request,
    typed: Mapping[str, object],
    refusal: str | None = None,
    filed: str | None = None,
) -> Response:
    """The form carries its complaint's ID, so that sending it twice files it once."""
    today = datetime.now(INDIA).date()
    values = {"new_id": f"web-{today:%y%m%d}-{uuid4().hex[:10]}", "today": today}
    status = 422 if refusal else 200
    return pages.render(
        request,
        "new.html",
        status,
        here="/new",
        typed=typed,
        refusal=refusal,
        filed=filed,
        **values,
    )


@router.get("/new")
def new_page(request: Request, _caller: Sender, filed: str | None = None) -> Response:
    return _form(request, {}, filed=filed)


@router.post("/new")
async def file_complaint(request: Request, service: Shared, caller: Sender) -> Response:
    given = await bodies.read_form(request)
    fields = given["metadata"]
    session.check_form(request, fields.pop("csrf", ""))
    # A complaint with no place, or another one, would be hidden from the officer who filed it.
    own = {"state": caller.scope.state, "district": caller.scope.district}
    fields |= {name: place for name, place in own.items() if place}
    try:
        submission = Submission.model_validate(given)
        facts = submission.metadata.keys() & {"children_ill", "days_without_meal"}
        if not (submission.text or submission.photos or facts):
            raise BadInput("write what happened, add a photo, or give a count")
        taken = await service.intake.accept(Arrival(caller.name, submission))
        if isinstance(taken.outcome, BadInput):
            raise taken.outcome
    except (ValidationError, BadInput) as error:
        typed = {**fields, "text": given["text"] or ""}
        return _form(request, typed, problems.problem_for(error).detail)
    if caller.role in access.READERS:
        return pages.see(pages.complaint_path(taken.complaint_id))
    return pages.see(f"/new?{urlencode({'filed': taken.complaint_id})}")
