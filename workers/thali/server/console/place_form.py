"""The part of a complaint's form by which an officer says where it belongs."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import Field, Json, model_validator
from sqlalchemy import Connection

from thali.domain.errors import BadInput, Conflict, Erased, NotFound
from thali.domain.places.area import Area
from thali.domain.places.rule import Stated
from thali.pipeline import amend, placing
from thali.server.console.acting import ActionForm
from thali.store import complaints
from thali.store.complaint_rows import ComplaintRow
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali.triage import trail
from thali_schema.cases import Action
from thali_schema.complaints import Complaint
from thali_schema.places import Candidate, PlaceChoice, Unplaced
from thali_schema.values import Place

_BOXES = ("state", "district", "block", "school_name", "school_id")


class PlaceRefused(BadInput):
    """It is shown beside the pickers."""


class PlaceNotSaved(PlaceRefused):
    """She changed the pickers, and pressed another button."""


class CaseForm(ActionForm):
    candidate: Json[PlaceChoice] | None = None
    state: Place = None
    district: Place = None
    block: Place = None
    school_name: Place = None
    school_id: Place = None
    prefilled: Json[dict[str, str]] = Field(default_factory=dict)  # what the boxes held at first
    is_warned: bool = False

    @model_validator(mode="before")
    @classmethod
    def _a_candidate_places(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"action": "place"} if given.get("candidate") else given

    @property
    def typed(self) -> dict[str, str]:
        return {name: value for name in _BOXES if (value := getattr(self, name))}

    @property
    def code(self) -> str | None:
        """It may be in either box."""
        return Stated.of(self.typed).school_id

    @property
    def is_touched(self) -> bool:
        return bool(self.typed.items() - self.prefilled.items())

    def check_place_untouched(self) -> None:
        """Else she might close a case in the belief that it has gone to another district."""
        if self.is_touched and not self.is_warned:
            raise PlaceNotSaved(
                "you changed the place: press “Place it here”, or your button again to leave it"
            )


def prefilled(row: ComplaintRow) -> dict[str, str]:
    """A block or school that only the sender named would follow it into another district."""
    place, chosen = row.resolved, row.chosen
    values = {
        "state": place.state,
        "district": None if row.unplaced == Unplaced.UNKNOWN_NAME else place.district,
        "block": chosen and chosen.block,
        "school_id": chosen and chosen.school_id,
    }
    return {name: value for name, value in values.items() if value}


def button_value(candidate: Candidate) -> str:
    names = {"state", "district", "school_id"}
    return json.dumps(candidate.model_dump(include=names, exclude_none=True), ensure_ascii=False)


def place(store: Store, caller: Caller, row: ComplaintRow, form: CaseForm) -> Complaint:
    choice = (form.candidate or _typed_choice(form, row)).model_copy(update={"seen": form.seen})
    try:
        placed = placing.choose(store, caller, row.id, choice)
    except BadInput as refusal:
        if isinstance(refusal, Conflict | NotFound | Erased):
            raise
        raise _in_plain_words(choice) from refusal
    if form.note:  # it may have left her area by now
        amend.act(
            store, replace(caller, scope=EVERYWHERE), row.id, Action(action="note", note=form.note)
        )
    return placed


def _typed_choice(form: CaseForm, row: ComplaintRow) -> PlaceChoice:
    if form.school_name and not form.code:
        raise PlaceRefused(
            "choose the school from the list, or empty its box to place it without one"
        )
    area = Area(form.state, form.district)
    is_with_its_state = row.district is None or row.unplaced == Unplaced.UNKNOWN_NAME
    if not (area.district or form.code) and (
        area.state is None or (is_with_its_state and area.folded["state"] == row.state)
    ):
        raise PlaceRefused("choose a district or a school")
    return PlaceChoice(
        state=form.state, district=form.district, block=form.block, school_id=form.code
    )


def _in_plain_words(choice: PlaceChoice) -> PlaceRefused:
    if Area(choice.state, choice.district).ambiguity():
        return PlaceRefused(
            "more than one district has this name: choose its state and its full name"
        )
    if choice.school_id:
        return PlaceRefused(
            "no such school is known in this place: check its code and the district"
        )
    return PlaceRefused("no such place is known: check the state and the district")


def just_moved_to(
    connection: Connection, caller: Caller, complaint_id: str, form: CaseForm
) -> str | None:
    """Where she sent it a moment ago. The second tap of a double one finds it gone."""
    try:
        row = complaints.find(connection, complaint_id, EVERYWHERE)
    except NotFound:
        return None
    since = datetime.now(UTC) - timedelta(seconds=trail.REPEAT_SECONDS)
    hers = [
        each
        for each in trail.read(connection, row)
        if each.actor == caller.name and each.at > since
    ]
    moves = [each.detail for each in hers if each.action == "place"]
    has_her_note = form.note is None or form.note in (each.note for each in hers)
    return moves[-1] if moves and has_her_note else None
