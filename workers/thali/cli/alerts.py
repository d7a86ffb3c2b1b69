"""`thali alerts`."""

import sys
from typing import TYPE_CHECKING

import click

from thali.cli.options import not_blank, ready_store
from thali.cli.output import aligned
from thali_schema.words import LEVELS, Role, Severity

if TYPE_CHECKING:
    from thali.store.keys import Caller


def _operator() -> "Caller":
    from thali.store.keys import Caller
    from thali.store.scope import EVERYWHERE

    return Caller("operator", Role.ADMIN, EVERYWHERE)


def _warn(warnings: list[str]) -> None:
    for warning in dict.fromkeys(warnings):
        click.echo(f"Warning: {warning}.", err=True)


@click.group()
def alerts() -> None:
    """Say who is told of grave complaints, and who if nobody answers."""


@alerts.command()
@click.argument("name", callback=not_blank)
@click.argument("url")
@click.option(
    "--min-severity",
    type=click.Choice([level.value for level in LEVELS], case_sensitive=False),
    default="critical",
    show_default=True,
)
@click.option("--state", callback=not_blank, help="Only this state's complaints.")
@click.option("--district", callback=not_blank, help="Only this district's complaints.")
@click.option("--block", callback=not_blank, help="Only this block's. It needs --district.")
@click.option(
    "--after",
    type=click.IntRange(0),
    default=0,
    metavar="SECONDS",
    help="Fire only if nobody has acknowledged by then.",
)
@click.option("--language", type=click.Choice(["en", "hi"]), default="en", show_default=True)
def add(
    name: str,
    url: str,
    min_severity: str,
    state: str | None,
    district: str | None,
    block: str | None,
    after: int,
    language: str,
) -> None:
    """Add a rule. For a webhook, print its signing secret.

    URL is a webhook's http(s):// address, or one for Apprise, such as tgram://TOKEN/CHAT. With -
    it is read from standard input, which keeps it out of the shell's history.
    """
    from thali.server.alerts import rules
    from thali.store.scope import Scope

    url = sys.stdin.readline() if url == "-" else url
    store, place = ready_store(), Scope(state, district, block)
    wanted = rules.Wanted(name, url, Severity(min_severity), place, after, language)
    rule, warnings = rules.add(store, _operator(), wanted)
    if rule.secret:
        click.echo(rule.secret)
    where = ", ".join(filter(None, reversed(rule.scope.names))) or "every place"
    click.echo(f"It covers {where}. Try it with 'thali alerts test'.", err=True)
    _warn(warnings + rules.gaps(store, _operator()))


@alerts.command("list")
def list_rules() -> None:
    """List the rules, without their addresses' secrets, and how their deliveries go."""
    from thali.server.alerts import destinations, rules

    store = ready_store()
    found = rules.listed(store, _operator())
    about = ("name", "to", "level", "state", "district", "block", "after", "language")
    table: list[tuple[str, ...]] = [(*about, "last sent", "waiting")]
    for rule, health in found:
        place = [name or "-" for name in rule.scope.names]
        after = f"{rule.after_seconds} s" if rule.after_seconds else "-"
        sent = f"{health.last_sent:%Y-%m-%d %H:%M} UTC" if health.last_sent else "-"
        own = rule.name, destinations.shown(rule.url), LEVELS[rule.least], *place
        table.append((*own, after, rule.language, sent, f"{health.waiting:,}"))
    click.echo(aligned(table))
    for rule, health in found:
        if health.fault:
            click.echo(f"{rule.name}: {health.fault}", err=True)
    _warn(rules.gaps(store, _operator()))


@alerts.command()
@click.argument("name")
def test(name: str) -> None:
    """Send a test message from this machine. It exits with 1 if that is not delivered."""
    from thali.server.alerts import destinations, rules

    store = ready_store()
    try:
        rules.send_test(rules.named(store, _operator(), name), store.settings.console_url())
    except destinations.NotDelivered as failure:
        raise click.ClickException(f"not delivered: {failure}") from None
    click.echo("Delivered.", err=True)


@alerts.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a rule, with the alerts that it has yet to deliver."""
    from thali.server.alerts import rules

    rules.remove(ready_store(), _operator(), name)
    click.echo("Removed.", err=True)
