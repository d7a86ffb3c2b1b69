"""The commands that run the service."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from thali.cli.options import POOL, device_option
from thali_schema.words import Pool

if TYPE_CHECKING:
    from thali.store.store import Store


def _address_options(command: Callable[..., Any]) -> Callable[..., Any]:
    host = click.option("--host", default="127.0.0.1", show_default=True)
    port = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
    return host(port(command))


def _open_store(*, shared_broker: bool = False, migrate: bool = False) -> "Store":
    from thali import logs
    from thali.pipeline import upgrade
    from thali.settings import Settings
    from thali.store.store import Store

    logs.configure()
    settings = Settings.from_environment()
    if shared_broker:
        settings.require_shared_broker()
    store = Store(settings)
    if migrate or store.is_sqlite:
        upgrade.migrate(store)
    return store


@click.command()
def migrate() -> None:
    """Create or upgrade the database."""
    from thali.cli.keys import warn_of_doubtful
    from thali.store import counts, keys

    with _open_store(migrate=True).read() as connection:
        found, unplaced = keys.every(connection), counts.unplaced(connection)
    click.echo("The database is up to date.", err=True)
    warn_of_doubtful(found)
    if unplaced:
        click.echo(f"Unplaced: {unplaced:,} open complaints; place them in the console.", err=True)


@click.command()
@_address_options
@device_option
def serve(host: str, port: int, device: str | None) -> None:
    """Run the API and every pool in one process."""
    from thali.pools import home_lock
    from thali.pools.steps import step_for
    from thali.pools.worker_group import WorkerGroup
    from thali.server.app import Server, listen
    from thali.server.service import Service
    from thali.settings import Settings
    from thali.store.keys import ensure_first_key

    click.get_current_context().with_resource(home_lock.held(Settings.from_environment()))
    listener, url = listen(host, port)
    store = _open_store(migrate=True)
    group = WorkerGroup(store, [step_for(store, pool, device, beside_api=True) for pool in Pool])
    key_file = ensure_first_key(store)
    store.settings.server_url_file.write_text(url)
    server = Server(Service(store, group.wake, lambda: group.ready))
    group.on_fault = server.stop
    click.echo(f"Serving on {url} (API reference: {url}/docs).", err=True)
    if key_file.exists():
        click.echo(f"The first key is in {key_file}.", err=True)
    with group:
        server.run([listener])


@click.command()
@_address_options
def api(host: str, port: int) -> None:
    """Run the API only."""
    from thali.pools.broker import Broker
    from thali.pools.waker import Waker
    from thali.server.app import Server, listen
    from thali.server.service import Service

    store = _open_store(shared_broker=True)
    listener, url = listen(host, port)
    click.echo(f"Serving on {url} (API reference: {url}/docs).", err=True)
    Server(Service(store, Waker(Broker.of(store.settings)))).run([listener])


@click.command()
@click.argument("pool", type=POOL)
@device_option
@click.option(
    "--threads",
    type=click.IntRange(1),
    help="CPU threads for the encoder. By default one for each core that it may use.",
)
def worker(pool: str, device: str | None, threads: int | None) -> None:
    """Run one worker. Start more to scale its pool."""
    store = _open_store(shared_broker=True)
    from thali.pools.standalone import run_worker
    from thali.pools.steps import step_for

    run_worker(store, *step_for(store, Pool(pool), device, threads))
