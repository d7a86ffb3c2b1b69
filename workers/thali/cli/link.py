"""`thali link`."""

import os

import click

from thali.cli.local import ready_store
from thali.errors import NotFound


@click.command()
@click.argument("name", required=False)
@click.option("--url", envvar="THALI_URL", help="The server's address, as the browser reaches it.")
@click.option("--minutes", type=click.IntRange(1, 1440), default=15, show_default=True)
def link(name: str | None, url: str | None, minutes: int) -> None:
    """Print a link that signs in to the console once.

    It stands for the key named NAME; by default THALI_API_KEY, or the home's first key.
    """
    from thali.cli.first_key import ensure_first_key
    from thali.store import keys, sessions
    from thali_schema.home import DEFAULT_URL, first_key_file, server_url_file

    store = ready_store()
    home = store.settings.home
    key = os.environ.get("THALI_API_KEY", "").strip()
    if not name and not key:
        # So that the link can be printed before `thali serve` first starts.
        file = ensure_first_key(store) if store.is_sqlite else first_key_file(home)
        key = file.read_text().strip() if file.exists() else ""
    with store.write() as connection:
        digest = sessions.newest_key_named(connection, name) if name else keys.digest_of(key)
        if digest is None or keys.find(connection, digest) is None:
            raise NotFound("no such key is in use: give a NAME from 'thali keys list'")
        token = sessions.start(connection, sessions.Kind.LINK, digest, minutes * 60)
    if not url:
        url = server_url_file(home).read_text() if server_url_file(home).exists() else DEFAULT_URL
    click.echo(f"{url.strip().rstrip('/')}/sign-in?link={token}")
    click.echo(f"It works once, within {minutes} minutes.", err=True)
