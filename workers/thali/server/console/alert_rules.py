"""An admin's page of alert rules. No reply holds a destination's address."""

import re
from typing import Annotated, Literal

from fastapi import Form, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import BadInput
from thali.domain.places.area import TIERS
from thali.server.alerts import destinations, rules
from thali.server.console import acting, pages, pickers, session
from thali.server.console.language import Language
from thali.server.console.session import Admin
from thali.server.service import Service, Shared
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali_schema.words import Severity

router = pages.new_router()
PATH = "/alerts"
FAULTS_WITH_A_SLOT = (
    "the receiver answered {it}",
    "{it} cannot be reached, or refuses the message",
)
_LONGEST_PLACE = 256


class RuleForm(BaseModel):
    """What she types is checked later, so that a fault can be shown beside its field."""

    csrf: str = ""
    action: Literal["add", "test", "remove"] = "add"
    rule: str = ""  # the one to test or remove
    name: str = ""
    url: str = ""
    level: Severity = Severity.CRITICAL
    state: str = ""
    district: str = ""
    block: str = ""
    after: str = ""  # minutes
    language: str = "en"

    def wanted(self) -> rules.Wanted:
        if not re.fullmatch(r"\d{0,9}", minutes := self.after.strip()):
            raise BadInput("write a whole number", "after")
        names = {tier: getattr(self, tier).strip() for tier in TIERS}
        for tier, name in names.items():
            if len(name) > _LONGEST_PLACE or not name.isprintable() or "://" in name:
                raise BadInput("this value cannot be used", tier)
        place = Scope(*(name or None for name in names.values()))
        seconds = 60 * int(minutes or 0)
        return rules.Wanted(self.name, self.url, self.level, place, seconds, self.language)

    def to_show(self) -> dict[str, str]:
        """Without the address, even if it was pasted into another box."""
        typed = self.model_dump(exclude={"url"})
        return {name: "" if "://" in value else value for name, value in typed.items()}


def fault_in(t: Language, fault: str) -> str:
    """A delivery's fault is stored in English."""
    for wording in FAULTS_WITH_A_SLOT:
        if found := re.fullmatch(wording.format(it="(.+)"), fault):
            return t.cause(t(wording, it=found[1]))
    return t.cause(fault)


@router.get(PATH)
def rules_page(request: Request, service: Shared, caller: Admin) -> Response:
    return _page(request, service, caller)


def _page(
    request: Request, service: Service, caller: Caller, status: int = 200, **outcome: object
) -> Response:
    found = rules.listed(service.store, caller)
    with service.store.read() as connection:
        options = pickers.options(connection, caller.scope)
    values: dict[str, object] = {
        "here": PATH,
        "rules": [(rule, destinations.shown(rule.url), health) for rule, health in found],
        "gaps": rules.gaps(service.store, caller),
        "options": options,
        "fault_in": fault_in,
        "longest_minutes": rules.LONGEST_DELAY_SECONDS // 60,
        "typed": RuleForm(language=pages.language_of(request).code).to_show(),
        **dict.fromkeys(("added", "warnings", "tested", "failure", "refused", "cause")),
    }
    return pages.render(request, "alert_rules.html", status, **values | outcome)


@router.post(PATH)
async def change_rules(
    request: Request, service: Shared, caller: Admin, form: Annotated[RuleForm, Form()]
) -> Response:
    session.check_form(request, form.csrf)
    if form.action == "test":
        async with request.app.state.testers:
            return await run_in_threadpool(_test, request, service, caller, form.rule)
    if form.action == "remove":
        await run_in_threadpool(rules.remove, service.store, caller, form.rule)
        return pages.see_done(request, PATH, "rule-removed")
    return await run_in_threadpool(_add, request, service, caller, form)


def _add(request: Request, service: Service, caller: Caller, form: RuleForm) -> Response:
    try:
        rule, warnings = rules.add(service.store, caller, form.wanted())
    except BadInput as refusal:
        field, cause = refusal.field, refusal.cause
        if field is None:  # the check of a place words its refusals for the command
            t, field = pages.language_of(request), "district"
            cause = t("choose one district from the list, and its state too")
        status = acting.status_of(refusal)
        shown = form.to_show()
        return _page(request, service, caller, status, typed=shown, refused=field, cause=cause)
    return _page(request, service, caller, added=rule, warnings=warnings)


def _test(request: Request, service: Service, caller: Caller, name: str) -> Response:
    rule = rules.named(service.store, caller, name)
    try:
        rules.send_test(rule, service.store.settings.console_url(str(request.base_url)))
    except destinations.NotDelivered as failure:
        return _page(request, service, caller, tested=name, failure=str(failure))
    return _page(request, service, caller, tested=name)
