"""Adds, lists, tests and removes alert rules, for the command and the console."""

from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import uuid4

from thali.domain.errors import BadInput, NotFound, OutOfScope
from thali.pipeline import offices
from thali.server.alerts import destinations, wording
from thali.server.console.language import Language
from thali.store import alert_rules, alerts, audit
from thali.store.alert_rules import Rule
from thali.store.alerts import Health
from thali.store.keys import Caller
from thali.store.scope import EVERYWHERE, Scope
from thali.store.store import Store
from thali_schema.words import Severity

LANGUAGES = ("en", "hi")
LONGEST_DELAY_SECONDS = 30 * 86_400
_LONGEST_NAME = 100


@dataclass(frozen=True, slots=True)
class Wanted:
    name: str
    url: str
    least: Severity = Severity.CRITICAL
    place: Scope = Scope()  # noqa: RUF009
    after_seconds: int = 0
    language: str = "en"


def add(store: Store, caller: Caller, wanted: Wanted) -> tuple[Rule, list[str]]:
    """With warnings. A key's own place stands in for the names that are left out."""
    name, url = wanted.name.strip(), wanted.url.strip()
    # An address in the name's place would be shown wherever the rule is.
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()) or "://" in name:
        raise BadInput("give a name of up to 100 characters, and no address", "name")
    if not 0 <= wanted.after_seconds <= LONGEST_DELAY_SECONDS:
        raise BadInput("a delay is at most 30 days", "after")
    if wanted.language not in LANGUAGES:
        raise BadInput("choose en or hi", "language")
    secret = destinations.check(url)
    names = (own or hers for own, hers in zip(wanted.place.names, caller.scope.names, strict=True))
    with store.write() as connection:
        scope, warnings = offices.checked(connection, Scope(*names))
        least, after = wanted.least.rank, wanted.after_seconds
        rule = Rule(name, url, secret, least, after, wanted.language, scope)
        if not _is_hers(caller, rule):
            raise OutOfScope("this key makes rules only for its own place", "district")
        alert_rules.add(connection, rule)
        audit.record(connection, caller.name, "add alert rule", name)
    if not secret and destinations.recipients(url) > 1:
        warnings.append("if one recipient fails, all get the message again: give each a rule")
    return rule, warnings


def _is_hers(caller: Caller, rule: Rule) -> bool:
    return caller.scope.holds(*rule.area)


def listed(store: Store, caller: Caller) -> list[tuple[Rule, Health]]:
    with store.read() as connection:
        health = {each.name: each for each in alerts.health(connection)}
        found = (rule for rule in alert_rules.every(connection) if rule.name in health)
    return [(rule, health[rule.name]) for rule in found if _is_hers(caller, rule)]


def gaps(store: Store, caller: Caller) -> list[str]:
    """Warnings about her rules as a whole."""
    with store.read() as connection:
        found = [rule for rule in alert_rules.every(connection) if _is_hers(caller, rule)]
        # Not blocks: with no school list, all of them are unknown.
        areas = dict.fromkeys(Scope(rule.scope.state, rule.scope.district) for rule in found)
        warnings = [each for area in areas for each in offices.unknown_names(connection, area)]
    settings = store.settings
    if found and caller.scope == EVERYWHERE and all(any(rule.area) for rule in found):
        warnings.append("a complaint that names no state alerts nobody: add a rule with no place")
    if not (settings.public_url or settings.url or all(rule.is_webhook for rule in found)):
        warnings.append("links will open only on this machine: give the API a THALI_PUBLIC_URL")
    return warnings


def named(store: Store, caller: Caller, name: str) -> Rule:
    with store.read() as connection:
        for rule in alert_rules.every(connection):
            if rule.name == name and _is_hers(caller, rule):
                return rule
    raise NotFound("no alert rule has this name", "name")


def remove(store: Store, caller: Caller, name: str) -> None:
    rule = named(store, caller, name)
    with store.write() as connection:
        alert_rules.remove(connection, rule)
        audit.record(connection, caller.name, "remove alert rule", name)


def send_test(rule: Rule, console: str) -> None:
    """At once, and not through the outbox. Raises `NotDelivered`."""
    if rule.secret:
        data = {"rule": rule.name, "url": f"{console}/"}
        body = wording.webhook_body("alert.test", datetime.now(UTC), {**data})
        destinations.post(rule.url, rule.secret, f"msg_{uuid4().hex}", body)
    else:
        t = Language(rule.language)
        said = t("Alerts of the rule {name} will come here.", name=rule.name)
        destinations.tell(rule.url, t("A test from thali"), f"{said}\n{console}/")
