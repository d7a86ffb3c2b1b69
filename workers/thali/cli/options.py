"""What several commands share: options, and the way to the database."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali_client.spreadsheets import printable
from thali_schema.words import Pool

if TYPE_CHECKING:
    from thali.store.store import Store

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
POOL = click.Choice([pool.value for pool in Pool])
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
device_option = click.option(
    "--device", metavar="D", help="cpu, cuda or cuda:N. By default a GPU if there is one."
)


def ready_store() -> "Store":
    from thali.pipeline import upgrade

    return upgrade.ready_store()


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(map(printable, lines)))


def not_blank(_ctx: click.Context, _parameter: click.Parameter, value: str | None) -> str | None:
    # An empty --district, from an unset variable, must not make a key that sees everything.
    if value is not None and not (value.strip() and value.isprintable()):
        raise click.BadParameter("it must be printable and not empty")
    return value and value.strip()
