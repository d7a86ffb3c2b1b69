"""`thali schools`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.options import EXISTING_FILE, print_lines, ready_store, say
from thali.cli.sheets import SheetRun, sheet_options
from thali.domain.errors import NotFound

if TYPE_CHECKING:
    from thali.pipeline.school_import import Summary
    from thali.store.store import Store
    from thali_client.files import ReadOptions

_LINES_SHOWN = 10
_FOUND = 20


@click.group()
def schools() -> None:
    """Load and search the school list, by which complaints are placed."""


@schools.command("import")
@click.argument("file", type=EXISTING_FILE)
@click.option("--state", help="For rows that name no state.")
@click.option("--district", help="For rows that name no district.")
@sheet_options
def import_list(file: Path, state: str | None, district: str | None, reading: ReadOptions) -> None:
    """Add the schools in FILE, and update those that are listed already.

    Its columns are school_id and any of school_name, village, block, district, state, kitchen_id
    and school_type. What a row leaves blank stays as it was.
    """
    from thali.pipeline.school_import import SchoolImport

    run = _open(file, reading)
    store = ready_store()
    loading = SchoolImport(store, run.refuse, _given(state), _given(district))
    summary = loading.load((row.where, row.submission.metadata) for row in run)
    for remark in _remarks(summary):
        say(remark)
    total = _schools(summary.new + summary.changed + summary.same)
    click.echo(
        f"{total}: {summary.new:,} new, {summary.changed:,} changed, {summary.same:,} the same."
    )
    _place_again(store)
    run.exit()


def _place_again(store: Store) -> None:
    """Also when the list is the same, so that running the command again finishes one cut short."""
    from thali.pipeline import placing

    if count := placing.place_again(store):
        click.echo(f"Stored complaints that were placed anew: {count:,}.")


def _given(name: str | None) -> str | None:
    from thali_schema.values import storable

    return " ".join(storable(name or "").split()) or None


def _open(file: Path, reading: ReadOptions) -> SheetRun:
    from thali.domain.places.school_listing import field_of
    from thali_client.errors import FileError
    from thali_client.files import Sheet
    from thali_client.files.headers import ROLES, listed
    from thali_schema.fields import field_named

    # A school list holds no complaints, and none of its dates or decimals is kept.
    mapping = [(field, header) for field, header in reading.mapping if field not in ROLES]
    as_list = replace(
        reading,
        mapping=[*mapping, *((role, "") for role in ROLES)],
        metadata_only=True,
        needs_ids=False,
        date_order="day-first",
    )
    run = SheetRun(file, as_list)
    fields = {field_of(header): header for header in run.sheet.headers} | dict(mapping)
    if "school_id" not in fields:
        raise FileError(
            f"{file}: no column of school codes was recognised. Name one with "
            f'--map school_id="HEADER". Its headers are: {listed(run.sheet.headers)}'
        )
    if "school_id" not in {*map(field_named, run.sheet.headers), *dict(mapping)}:
        # A plain "Code" column was read as numbers, which hides a rounded code.
        coded = [*as_list.mapping, ("school_id", fields["school_id"])]
        run.sheet = Sheet(file, replace(as_list, mapping=coded))
    if not fields.keys() & {"school_name", "kitchen_id"}:
        say('no column is read as school_name; if there is one, add --map school_name="HEADER"')
    return run


def _schools(count: int) -> str:
    return f"{count:,} school" + "s" * (count != 1)


def _remarks(summary: Summary) -> Iterator[str]:
    for name, districts in summary.unknown.items():
        where = ", ".join(
            f"{count:,} in {name or 'no district'}" for name, count in districts.items()
        )
        yield f"{name} is not known, so check its spelling. Its schools are listed: {where}"
    for (stated, coded), lines in summary.disagreements.items():
        shown = "; ".join(lines[:_LINES_SHOWN]) + "; …" * (len(lines) > _LINES_SHOWN)
        yield (
            f"{_schools(len(lines))} listed in {stated}, as the file says, "
            f"but with a code of {coded}: {shown}"
        )
    if summary.unplaced:
        yield f"{_schools(summary.unplaced)} with no district: load again with --district"


@schools.command()
@click.argument("words", nargs=-1, required=True)
def find(words: tuple[str, ...]) -> None:
    """Print the schools whose name, village or code fits WORDS, in any script."""
    from dataclasses import astuple

    from thali.store import schools as stored

    with ready_store().read() as connection:
        found = stored.search(connection, " ".join(words), None, None, None, _FOUND)
    if not found:
        raise NotFound("no listed school fits: try fewer words, or see 'thali schools import'")
    print_lines(" | ".join(value or "-" for value in astuple(school)) for school in found)


@schools.command()
@click.argument("codes", nargs=-1, required=True)
def remove(codes: tuple[str, ...]) -> None:
    """Take the schools with these CODES off the list."""
    from thali.store import school_loading

    store = ready_store()
    with store.write() as connection:
        count = school_loading.remove(connection, filter(None, map(_given, codes)))
    if not count:
        raise NotFound("no listed school has such a code: see 'thali schools find'")
    click.echo(f"Removed {_schools(count)}.")
    _place_again(store)
