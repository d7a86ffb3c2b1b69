"""The commands that talk to a running server."""

from __future__ import annotations

import json
import re
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from thali.cli.import_labels import Labeller, RowLabel, check_role
from thali.cli.labels import label_map_option, require_labels
from thali.cli.output import check_out, output_options, printable, write_results
from thali.cli.sheets import SheetRun, sheet_options
from thali_schema.words import LEVELS

if TYPE_CHECKING:
    from thali_client import Client
    from thali_client.files import ReadOptions, Row
    from thali_schema.complaints import Submission, Update
    from thali_schema.results import Result

_FIRST_CONTACT_SECONDS = 1
_OUTAGE_SECONDS = 120
_LOOKED_UP = 500
_HELD_BACK = (
    "the row has a value that was replaced before; if that is right again, set it with "
    "PATCH /v1/complaints/ID"
)
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the file and send nothing. Needs no server.")
@click.option("--show-rows", is_flag=True, help="A dry run that prints each row as JSON.")
@click.option(
    "--update",
    is_flag=True,
    help="Apply every changed row as an edit of its complaint.",
)
@click.option("--wait", is_flag=True, help="Wait for the results, and print them.")
@click.option(
    "--labels", is_flag=True, help="Store the severity column as labels. Needs a review key."
)
@label_map_option
@output_options
@sheet_options
def import_file(
    file: Path,
    dry_run: bool,
    show_rows: bool,
    update: bool,
    wait: bool,
    labels: bool,
    label_map: Mapping[str, str],
    output_format: str | None,
    out: Path | None,
    reading: ReadOptions,
) -> None:
    """Send a CSV, TSV, JSON Lines, XLSX, XLS or ODS file to a running server.

    Importing a file again adds nothing twice. A changed row is applied as an edit if it is
    plainly the same record: it has a form tool's ID, a UUID, or the same text.
    """
    if (output_format or out) and not wait:
        raise click.UsageError("--format and --out are for the results that --wait prints")
    if label_map and not labels:
        raise click.UsageError("--label-map is for the labels that --labels sends")
    check_out(out, file)

    def opened(doing: str) -> tuple[SheetRun, Labeller | None]:
        run = SheetRun(file, reading, doing)
        if labels:
            require_labels(run)
        elif run.sheet.has_labels:
            run.say("the severity column is not sent; --labels stores it as labels")
        return run, Labeller(run, label_map, file.name) if labels else None

    if dry_run or show_rows:
        run, labeller = opened("checking")
        _dry_run(run, show_rows, labeller)
    else:
        with connect() as client, tempfile.TemporaryFile("w+", encoding="utf-8") as accepted:
            if wait:  # a key that cannot read must fail before sending
                next(client.feed(limit=1), None)
            if labels:
                check_role(client)
            run, labeller = opened("importing")
            _send(run, client, accepted if wait else None, labeller, update=update)
            if wait:
                accepted.seek(0)
                write_results(_awaited(client, accepted, run), output_format, out)
    run.exit()
    if labeller and labeller.outcomes["refused"]:
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--after", metavar="CURSOR", help="Start after this cursor, not at the beginning.")
@click.option("--follow", is_flag=True, help="Keep printing new results, through outages too.")
@click.option(
    "--cursor-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Start after the cursor in this file, and keep it up to date.",
)
@click.option("--min-severity", type=click.Choice([level.value for level in LEVELS]))
@output_options
def results(
    after: str | None,
    follow: bool,
    cursor_file: Path | None,
    min_severity: str | None,
    output_format: str | None,
    out: Path | None,
) -> None:
    """Print the feed of results: each revision once, in order.

    Into a pipe, the default format is jsonl.
    """
    if cursor_file and out:
        raise click.UsageError("--out would overwrite what earlier runs fetched; append with >>")
    if cursor_file and after is None and cursor_file.exists():
        after = cursor_file.read_text(encoding="utf-8", errors="replace").strip() or None
    if not (output_format or out or sys.stdout.isatty()):
        output_format = "jsonl"
    cursor = after

    def fetched(client: Client) -> Iterator[Result]:
        nonlocal cursor
        for page in client.feed(after, follow=follow, min_severity=min_severity):
            yield from page.results
            cursor = page.cursor  # only now: every result before it has been written
            if cursor_file:
                draft = cursor_file.with_name(f"{cursor_file.name}.new")
                draft.write_text(f"{cursor}\n", encoding="utf-8")
                draft.replace(cursor_file)

    with connect(must_be_up=not follow) as client:
        try:
            write_results(fetched(client), output_format, out, live=follow or bool(cursor_file))
        except KeyboardInterrupt:
            if not follow:
                raise
    if cursor and not cursor_file:
        click.echo(printable(f"continue with --after {cursor}"), err=True)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Show each pool's backlog, oldest wait and live workers, and what needs attention."""
    with connect() as client:
        client.retry_seconds = 0
        found = client.status()
    if as_json:
        return click.echo(found.model_dump_json())
    row = "{:<10}{:>10}{:>13}{:>9}".format
    click.echo(row("pool", "backlog", "oldest wait", "workers"))
    for name, pool in found.pools.items():
        waited = "-" if pool.oldest_wait_seconds is None else f"{pool.oldest_wait_seconds:,.0f} s"
        click.echo(row(name, f"{pool.backlog:,}", waited, pool.workers))
    encoders = ", ".join(f"{name}: {source}" for name, source in found.model.encoders.items())
    click.echo("\n" + printable(f"model {found.model.name} ({encoders})"))
    if found.rescoring:
        click.echo(f"{found.rescoring:,} stored complaints are yet to be scored by it")
    if found.unplaced:
        click.echo(f"unplaced: {found.unplaced:,} open complaints; place them in the console")
    for finding in found.findings:
        click.echo(printable(f"{finding.cause}: {finding.cure}"), err=True)
    if failed := sum(pool.failed for pool in found.pools.values()):
        click.echo(f"failed parts: {failed:,}; 'thali failed' lists and retries them", err=True)
    return None


def connect(must_be_up: bool = True) -> closing[Client]:
    """A server that was never there is reported at once; one that goes away is waited for."""
    from thali_client import Client
    from thali_client.errors import Unreachable

    client = Client(retry_seconds=_FIRST_CONTACT_SECONDS)
    try:
        if must_be_up:
            client.ping()
    except Unreachable as error:
        raise Unreachable(f"{error}. Start it with 'thali serve', or set THALI_URL") from error
    client.retry_seconds = _OUTAGE_SECONDS
    return closing(client)


def _dry_run(run: SheetRun, show_rows: bool, labeller: Labeller | None) -> None:
    rows = photos = notes = 0
    for row in run:
        sent = row.submission
        rows, photos, notes = rows + 1, photos + len(sent.photos), notes + len(sent.audio)
        if labeller:
            labeller.take(RowLabel.of(row), None)
        if show_rows:
            shown = sent.model_dump(exclude={"photos", "audio", "messages", "update", "former_id"})
            shown |= {"photos": len(sent.photos), "audio": len(sent.audio), "label": row.label}
            click.echo(printable(json.dumps(shown, ensure_ascii=False, sort_keys=True)).encode())
    files = f"{photos:,} photos" + (f" and {notes:,} voice notes" if notes else "")
    run.say(f"dry run: {rows:,} rows with {files} would be sent")


def _send(
    run: SheetRun,
    client: Client,
    accepted: IO[str] | None,
    labeller: Labeller | None,
    *,
    update: bool,
) -> None:
    from thali_client.errors import ClientError

    in_flight: deque[tuple[RowLabel, bool]] = deque()
    outcomes: Counter[str] = Counter()

    def submissions() -> Iterator[Submission]:
        for row in run:
            in_flight.append((RowLabel.of(row), row.joins_earlier))
            row.submission.update = _update_for(row, insists=update)
            row.submission.former_id = row.former_id
            yield row.submission

    try:
        for receipt in client.submit_many(submissions(), backfill=True):
            sent, joins_earlier = in_flight.popleft()
            sent = sent._replace(id=receipt.id or sent.id)
            where, id = sent.where, sent.id
            outcomes[receipt.outcome] += 1
            if receipt.problem:
                run.refuse(where, f"'{id}': {receipt.problem.detail}")
            elif receipt.edited:
                run.warn(where, f"'{id}' was edited: {_named(receipt.edited)}")
            if receipt.held_back:
                run.warn(where, f"'{id}' keeps its {_named(receipt.held_back)}: {_HELD_BACK}")
            if not (receipt.problem or joins_earlier):
                if receipt.outcome == "updated" and not receipt.edited:
                    run.warn(where, f"'{id}' was updated with new fields, photos or voice notes")
                if accepted:
                    accepted.write(f"{id}\n")
            if labeller and not receipt.problem:
                labeller.take(sent, client)
    except ClientError as error:
        if not outcomes:
            raise
        run.say(f"stopped after {outcomes.total():,} rows: {error}")
        run.say("run the same command again: rows that were sent are not added twice")
        raise click.exceptions.Exit(1) from error
    run.say(
        f"{outcomes['created']:,} new, {outcomes['updated']:,} updated, "
        f"{outcomes['repeat']:,} already there, {run.refused:,} refused"
    )
    if labeller:
        run.say(labeller.summary())


def _named(fields: Iterable[str]) -> str:
    return ", ".join(name.removeprefix("metadata.") for name in fields)


def _update_for(row: Row, *, insists: bool) -> Update | None:
    """Two rows of one file that contradict each other are a mistake, and no correction."""
    if row.joins_earlier:
        return None
    return "always" if insists or row.has_lasting_id or _UUID.search(row.id) else "if_same"


def _awaited(client: Client, lines: Iterable[str], run: SheetRun) -> Iterator[Result]:
    """Results in order. After waiting for one, it fetches all that finished in the meantime."""
    ids = (line.removesuffix("\n") for line in lines)
    while some := list(islice(ids, _LOOKED_UP)):
        found = _complete(client, some)
        for place, id in enumerate(some, 1):
            if id in found:
                yield found[id]
            else:
                yield from _waited_for(client, id, run)
                found |= _complete(client, [each for each in some[place:] if each not in found])


def _complete(client: Client, ids: list[str]) -> dict[str, Result]:
    return {id: result for id, result in client.results(ids).items() if result.status == "complete"}


def _waited_for(client: Client, id: str, run: SheetRun) -> list[Result]:
    from thali_client.errors import Erased, NotFound, WaitTimeout

    while True:
        try:
            return [client.wait(id, timeout=30)]
        except WaitTimeout:
            run.say(f"still waiting for '{id}'; 'thali status' shows the backlog and workers")
        except (Erased, NotFound) as error:
            run.say(f"no result for '{id}': {error}")
            return []
