"""What the commands that read labels share: users' names for the levels, and a file's rows."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import click

from thali.cli.sheets import SheetRun
from thali.domain.errors import BadInput
from thali_schema.words import LEVELS, Severity

if TYPE_CHECKING:
    from thali.training.data.examples import Labelled


def _label_map(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    names = {}
    for item in given:
        for pair in item.split(",") if item.count("=") > 1 else [item]:
            name, _equals, level = (part.strip().casefold() for part in pair.rpartition("="))
            if not name or level not in LEVELS:
                raise click.BadParameter(
                    f"write YOURS=LEVEL, where LEVEL is {' or '.join(LEVELS)}, not '{pair}'"
                )
            names[name] = level
    return names


label_map_option = click.option(
    "--label-map",
    multiple=True,
    metavar="YOURS=LEVEL",
    callback=_label_map,
    help="A name that the file has for a level, as in P1=critical,P2=high. Repeatable.",
)


def require_labels(run: SheetRun) -> None:
    if not run.sheet.has_labels:
        raise BadInput("the file has no severity column; name it with --map severity=HEADER")


def level_in(cell: str | None, label_map: Mapping[str, str]) -> Severity | None:
    """None for a blank cell. Raises `BadInput` for an unknown name."""
    from thali_client.files.rows import quoted

    given = (cell or "").strip()
    label = label_map.get(given.casefold(), given.lower())
    if label and label not in LEVELS:
        raise BadInput(f"the severity {quoted(cell)} is not {' or '.join(LEVELS)}")
    return Severity(label) if label else None


def labelled_rows(
    run: SheetRun, label_map: Mapping[str, str] | None = None
) -> Iterator["Labelled"]:
    """Rows with a blank label are left out and counted; an unknown label refuses its row."""
    from thali.training.data.examples import Labelled

    require_labels(run)
    blank = 0
    for row in run:
        try:
            level = level_in(row.label, label_map or {})
        except BadInput as error:
            run.refuse(row.where, str(error))
            continue
        if level:
            yield Labelled(row.submission, level)
        else:
            blank += 1
    if blank:
        run.say(f"rows left out for having no severity: {blank:,}")
