"""The form by which a complaint is filed."""

import hashlib
import hmac
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Request, Response
from pydantic import BaseModel, Field, model_validator
from starlette.concurrency import run_in_threadpool

from thali.domain.days import INDIA
from thali.domain.errors import BadInput, Erased
from thali.domain.places.area import TIERS
from thali.domain.places.rule import Stated, outside_of
from thali.pipeline.intake import Arrival
from thali.server import access
from thali.server.console import pages, pickers, refusals, session, uploads
from thali.server.console.language import Language
from thali.server.console.session import Sender
from thali.server.service import Shared
from thali.store.scope import Scope
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.values import Place, Text

router = pages.new_router()
Count = Annotated[int, Field(ge=0, le=1_000_000)]


class ComplaintForm(BaseModel):
    text: Text = None
    school_name: Place = None
    village: Place = None
    school_id: Place = None
    kitchen_id: Place = None
    state: Place = None
    district: Place = None
    block: Place = None
    children_ill: Count | None = None
    days_without_meal: Count | None = None
    meal_date: date | None = None

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: dict[str, Any]) -> dict[str, str]:
        # A browser counts a line break as one character, but sends two.
        typed = {name: value.strip() for name, value in given.items() if isinstance(value, str)}
        return {name: value.replace("\r\n", "\n") for name, value in typed.items() if value}


def _today() -> date:
    return datetime.now(INDIA).date()


def form(request: Request, typed: Mapping[str, str], status: int, **values: object) -> Response:
    common = {"here": "/new", "typed": typed, "today": _today(), "limits": limits, "filed": None}
    return pages.render(request, "new.html", status, **common | values)


@router.get("/new")
def new_page(
    request: Request, service: Shared, caller: Sender, filed: str = "", again: bool = False
) -> Response:
    with service.store.read() as connection:
        options = pickers.options(connection, caller.scope)
    return form(request, {}, 200, filed=filed[:64], again=again, options=options)


@router.post("/new")
async def file_complaint(request: Request, service: Shared, caller: Sender) -> Response:
    t = pages.language_of(request)
    async with request.form() as given:
        session.check_form(request, given.get("csrf"))
        typed = ComplaintForm.model_validate(dict(given))
        photos, notes = await uploads.read(given, "photos"), await uploads.read(given, "audio")
    counts = (typed.children_ill, typed.days_without_meal)
    if not (typed.text or photos or notes) and counts == (None, None):
        raise BadInput("write what happened, add a photo or a voice note, or give a count")
    _check_place(t, typed, caller.scope)
    own = {tier for tier in TIERS if getattr(caller.scope, tier)}  # the key supplies these
    fields = typed.model_dump(mode="json", exclude={"text", *own})
    submission = Submission(
        text=typed.text,
        photos=[each.data for each in photos],
        audio=[each.data for each in notes],
        metadata=fields,
    )
    if photos or notes:
        async with request.app.state.decoders:
            await run_in_threadpool(uploads.check, t, photos, notes)
    secret, day = request.scope["thali.key_digest"], typed.meal_date or _today()
    submission.id = await run_in_threadpool(_id_for, submission, secret, day)

    taken = await service.intake.accept(Arrival(caller.name, submission, caller.scope))
    if isinstance(taken.outcome, Erased):
        raise BadInput("this same complaint was filed before, and was then erased")
    if isinstance(taken.outcome, BadInput):
        raise taken.outcome
    if taken.outcome != "created":
        return pages.see(f"/new?{urlencode({'filed': taken.complaint_id, 'again': 1})}")
    if caller.role in access.READERS:
        return pages.see(pages.complaint_path(taken.complaint_id))
    return pages.see(f"/new?{urlencode({'filed': taken.complaint_id})}")


def _check_place(t: Language, typed: ComplaintForm, scope: Scope) -> None:
    """A form that names another place than the key's was begun with another key."""
    stated = Stated.of(typed.model_dump(include=set(TIERS), exclude_none=True))
    if tier := outside_of(scope, stated):
        tiers = TIERS[TIERS.index(tier) :]
        written, own = (
            ", ".join(filter(None, (getattr(place, each) for each in reversed(tiers))))
            for place in (stated, scope)
        )
        wording = "This complaint is for {written}, but your key is for {own}."
        raise refusals.OtherPlace(t(wording, written=written, own=own))


def _id_for(submission: Submission, secret: str, day: date) -> str:
    """The same content gets the same ID, and other content another, whichever page it came from.

    IDs are logged and outlive erasure, so the secret keeps anyone from testing a guess at the text.
    """
    content = submission.model_dump_json(include={"id", "text", "metadata", "photo_errors"})
    files = sorted(hashlib.sha256(file).digest() for file in submission.photos + submission.audio)
    digest = hmac.new(secret.encode(), content.encode() + b"".join(files), "sha256").hexdigest()
    return f"web-{day:%y%m%d}-{digest[:12]}"
