"""`thali report`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.options import ready_store, say
from thali.cli.output import check_folder
from thali.cli.remote import connect

if TYPE_CHECKING:
    from thali_schema.reports import ReportRequest

_FORMAT_OF_SUFFIX = {".txt": "text", ".json": "json", ".csv": "csv", ".xlsx": "xlsx"}


@click.command()
@click.option("--month", metavar="YYYY-MM", default="last", help="By default the last whole one.")
@click.option("--state")
@click.option("--district")
@click.option("--block")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(list(_FORMAT_OF_SUFFIX.values())),
    help="Default: by the ending of --out, else text.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write to this file, not to standard output.",
)
def report(month: str, output_format: str | None, out: Path | None, **area: str | None) -> None:
    """Report a month's complaints: places, violations, response times, outcomes and incidents.

    It asks the server if THALI_URL or THALI_API_KEY is set. Otherwise it reads
    THALI_DATABASE_URL, or this machine's installation, whether that is running or not.
    """
    from pydantic import ValidationError

    from thali_schema.reports import ReportRequest

    given = {"month": month, "format": _format(output_format, out), **area}
    try:
        wanted = ReportRequest.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "write it like 2026-12" if fault["loc"] == ("month",) else fault["msg"]
        raise click.BadParameter(cause, param_hint=f"--{fault['loc'][0]}") from error
    content = _fetch(wanted)  # first, so that a failure empties no earlier file
    if out:
        out.write_bytes(content)
        say(f"wrote {out}")
    else:
        click.echo(content, nl=False)


def _format(chosen: str | None, out: Path | None) -> str:
    if out is None:
        if chosen == "xlsx" and sys.stdout.isatty():
            raise click.UsageError("a workbook needs a file: add --out report.xlsx")
        return chosen or "text"
    check_folder(out)
    by_ending = _FORMAT_OF_SUFFIX.get(out.suffix.lower())
    if out.suffix and not (chosen or by_ending):
        endings = ", ".join(_FORMAT_OF_SUFFIX)
        cause = f"end it in one of {endings}. For a PDF, print the console's page /report"
        raise click.BadParameter(cause, param_hint="--out")
    if chosen and by_ending and (chosen == "xlsx") != (by_ending == "xlsx"):
        raise click.BadParameter(f"its ending does not fit --format {chosen}", param_hint="--out")
    return chosen or by_ending or "text"


def _fetch(wanted: ReportRequest) -> bytes:
    """A key that was named is never passed over, since it may be for one place only."""
    from thali_client.errors import ConfigError, Unreachable
    from thali_schema.home import ClientSettings

    settings = ClientSettings()
    if settings.url or settings.api_key:
        return _from_server(wanted)
    if os.environ.get("THALI_DATABASE_URL"):
        return _from_database(wanted)
    try:
        return _from_server(wanted)
    except (ConfigError, Unreachable):
        if not (settings.home / "thali.db").exists():
            raise
    return _from_database(wanted)


def _from_server(wanted: ReportRequest) -> bytes:
    with connect() as client:
        return client.report_file(**wanted.model_dump())


def _from_database(wanted: ReportRequest) -> bytes:
    from thali.server.console.language import Language
    from thali.server.console.report_files import KINDS
    from thali.store.scope import EVERYWHERE
    from thali.triage.reports import monthly

    found = monthly.build(ready_store(), EVERYWHERE, wanted)
    return KINDS[wanted.format].write(found, Language("en"))
