"""`thali failed`, `thali audit` and `thali fetch`."""

import json
from collections.abc import Mapping
from datetime import datetime

import click

from thali.cli.options import POOL, device_option, ready_store
from thali.cli.output import printable
from thali_schema.words import Pool

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
_AUDIT_PAGE = 1000


def _print(row: Mapping[str, object], as_json: bool) -> None:
    cells = ("-" if value is None else printable(str(value)) for value in row.values())
    click.echo(json.dumps(row) if as_json else "\t".join(cells))


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--pool", type=POOL)
@click.option("--retry", is_flag=True, help="Queue them again, behind live work.")
@_json_option
def failed(ids: tuple[str, ...], pool: str | None, retry: bool, as_json: bool) -> None:
    """List the parts that failed, with their causes: of these complaints, or of all."""
    from thali.pipeline.retry import retry as queue_again
    from thali.store import failures

    store = ready_store()
    with store.read() as connection:
        found = failures.find(connection, ids, Pool(pool) if pool else None)
    for each in found:
        _print({"complaint_id": each.complaint_id, "pool": each.pool, "error": each.error}, as_json)
    if not found:
        click.echo("No such part has failed." if ids or pool else "No part has failed.", err=True)
    elif retry:
        click.echo(f"Queued again: {queue_again(store, found):,}.", err=True)
    if hopeless := sum(not each.retryable for each in found):
        advice = "their photos or voice notes were refused on arrival, so send new ones"
        click.echo(f"Cannot be retried: {hopeless:,}; {advice}.", err=True)


@click.command()
@click.argument("subject", required=False)
@click.option("--since", type=click.DateTime(), metavar="DATE", help="From this time on, in UTC.")
@_json_option
def audit(subject: str | None, since: datetime | None, as_json: bool) -> None:
    """Print who labelled, edited, erased or promoted what, oldest first.

    SUBJECT is a complaint's ID or a model's name.
    """
    from thali.store import audit as trail

    store, after = ready_store(), 0
    while True:
        with store.read() as connection:
            entries = trail.page(connection, after, _AUDIT_PAGE, subject, since)
        if not entries:
            return
        for entry in entries:
            row = entry._asdict() | {"at": entry.at.isoformat(timespec="seconds")}
            del row["key"]
            _print(row, as_json)
        after = entries[-1].key


@click.command()
@click.option("--model", "name", metavar="NAME", help="By default the active one.")
@click.option(
    "--speech/--no-speech", default=True, help="The speech model too (1.6 GB). Default: yes."
)
@device_option
def fetch(name: str | None, speech: bool, device: str | None) -> None:
    """Download and prepare the encoders and the speech model, so that workers need no internet.

    Prints the folders that now hold them.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    from thali.encoders.audio import load_transcriber
    from thali.encoders.loading import load_encoder
    from thali.encoders.runtime.cache import cache_folder
    from thali.encoders.runtime.devices import pick_device
    from thali.pipeline.upgrade import open_model
    from thali.settings import Settings

    model, files = open_model(name)
    chosen = pick_device(device)
    for modality, spec in model.encoders.items():
        load_encoder(spec, chosen, files)
        click.echo(printable(f"{modality}: {spec.source} is ready"), err=True)
    if speech:
        source = Settings.from_environment().speech_model
        load_transcriber(source, chosen)
        click.echo(printable(f"audio: {source} is ready"), err=True)
    click.echo(f"{HF_HUB_CACHE}\n{cache_folder()}")
