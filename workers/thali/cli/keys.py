"""`thali keys` and `thali link`."""

import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import click

from thali.cli.options import not_blank, ready_store
from thali.cli.output import aligned
from thali.domain.errors import Conflict, NotFound
from thali_schema.words import Role

if TYPE_CHECKING:
    from thali.store.keys import KeyInfo


def _table(found: Iterable["KeyInfo"]) -> str:
    table: list[tuple[str, ...]] = [
        ("id", "name", "role", "state", "district", "block", "created", "revoked")
    ]
    for key in found:
        created, revoked = (
            f"{at:%Y-%m-%d}" if at else "-" for at in (key.created_at, key.revoked_at)
        )
        place = (name or "-" for name in key.scope.names)
        table.append((key.id, key.name, key.role, *place, created, revoked))
    return aligned(table)


def _choose(found: Mapping[str, "KeyInfo"]) -> str | None:
    """The newest key's digest. Keys that are alike, as during a rotation, are no choice."""
    kinds = {(key.role, *key.scope.folded.values()) for key in found.values()}
    if len(kinds) > 1:
        raise Conflict(
            "keys of this name differ in role or place: choose one with 'thali link ID'\n"
            + _table(found.values())
        )
    return next(reversed(list(found)), None)


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.argument("name", callback=not_blank)
@click.option("--role", required=True, type=click.Choice([role.value for role in Role]))
@click.option("--state", callback=not_blank, help="See only this state's complaints.")
@click.option("--district", callback=not_blank, help="See only this district's complaints.")
@click.option("--block", callback=not_blank, help="See only this block's. It needs --district.")
def create(
    name: str, role: str, state: str | None, district: str | None, block: str | None
) -> None:
    """Print a new key. NAME is the sender: give a replacement key the same name."""
    from thali.pipeline import offices
    from thali.store.keys import Caller
    from thali.store.scope import Scope

    store = ready_store()
    key, scope, unknown = offices.create_key(
        store, Caller(name, Role(role), Scope(state, district, block))
    )
    click.echo(key)
    if any(scope.names):
        click.echo(f"It sees {', '.join(filter(None, reversed(scope.names)))}.", err=True)
    for warning in unknown:
        click.echo(f"Warning: {warning}.", err=True)
    if placed := offices.take_in(store, scope, is_unknown=bool(unknown)):
        click.echo(f"Stored complaints that were placed anew: {placed:,}.", err=True)


@keys.command("list")
def list_keys() -> None:
    """List the keys, which cannot be shown again themselves."""
    from thali.store import keys as stored

    with ready_store().read() as connection:
        found = stored.every(connection)
    click.echo(_table(found))
    warn_of_doubtful(found)


def warn_of_doubtful(found: Iterable["KeyInfo"]) -> None:
    for key in found:
        if not key.revoked_at and (doubt := key.scope.ambiguity()):
            click.echo(f"Replace the key {key.id}: {doubt}.", err=True)


@keys.command()
@click.argument("name_or_id")
def revoke(name_or_id: str) -> None:
    """Revoke one key by its ID, or all keys of a name."""
    from thali.store import keys as stored

    with ready_store().write() as connection:
        count = stored.revoke(connection, name_or_id)
    if not count:
        raise NotFound(f"no key in use has the name or ID '{name_or_id}': see 'thali keys list'")
    time.sleep(stored.CACHE_SECONDS)  # so that no API process trusts it once this returns
    click.echo(f"Revoked {count} {'key' if count == 1 else 'keys'}.", err=True)


@click.command()
@click.argument("name", metavar="[NAME_OR_ID]", required=False)
@click.option("--url", help="The server's address, as the browser reaches it.")
@click.option("--minutes", type=click.IntRange(1, 1440), default=15, show_default=True)
def link(name: str | None, url: str | None, minutes: int) -> None:
    """Print a link that signs in to the console once.

    It stands for the key with that name or ID; by default THALI_API_KEY, or the home's first key.
    """
    from thali.store import keys as stored
    from thali.store import sessions

    store = ready_store()
    settings = store.settings
    key = settings.api_key.strip()
    if not name and not key:
        # So that the link can be printed before `thali serve` first starts.
        file = stored.ensure_first_key(store) if store.is_sqlite else settings.first_key_file
        key = file.read_text().strip() if file.exists() else ""
    with store.write() as connection:
        digest = _choose(stored.named(connection, name)) if name else stored.digest_of(key)
        if digest is None or stored.find(connection, digest) is None:
            raise NotFound("no such key is in use: give a name or ID from 'thali keys list'")
        token = sessions.start(connection, sessions.Kind.LINK, digest, minutes * 60)
    click.echo(f"{(url or settings.console_url()).strip().rstrip('/')}/sign-in?link={token}")
    click.echo(f"It works once, within {minutes} minutes.", err=True)
