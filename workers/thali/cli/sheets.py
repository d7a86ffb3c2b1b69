"""What every command that reads a file of complaints shares: options, progress and refusals."""

from __future__ import annotations

import codecs
import functools
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from thali.cli.output import printable

if TYPE_CHECKING:
    from thali_client.files import ReadOptions, Row

T = TypeVar("T")
_Command = Callable[..., Any]
_SECONDS_BETWEEN_LOG_LINES = 10


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    from thali_schema.values import storable

    pairs = []
    for item in given:
        field, equals, header = storable(item).partition("=")
        if not (field.strip() and equals):
            raise click.BadParameter(f"write FIELD=HEADER, as in text=Complaint, not '{item}'")
        name = field.strip()
        pairs.append(("photo" if name == "photos" else name, header.strip()))
    return pairs


def _encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"'{name}' is not a known text encoding") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _district_check() -> Callable[[str], bool] | None:
    """None where only the client is installed, without the libraries of the gazetteer."""
    try:
        from thali.domain.places import gazetteer
    except ImportError:
        return None
    return lambda name: bool(gazetteer.districts_named(name))


_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "mapping": (
        "--map",
        {
            "multiple": True,
            "metavar": "FIELD=HEADER",
            "callback": _pairs,
            "help": "The column that holds id, text, photo, audio, severity or a metadata field. "
            "Repeatable.",
        },
    ),
    "photos": (
        "--photos",
        {
            "type": click.Path(exists=True, file_okay=False, path_type=Path),
            "help": "Where the photos and voice notes are, if not in the file's folder.",
        },
    ),
    "id_prefix": (
        "--id-prefix",
        {"default": "", "help": "Put before every ID, to keep two sources apart."},
    ),
    "date_order": (
        "--date-order",
        {
            "type": click.Choice(["day-first", "month-first"]),
            "help": "How to read 01/02/2026 where its column does not show it.",
        },
    ),
    "decimal_mark": (
        "--decimal-mark",
        {
            "type": click.Choice(["point", "comma"]),
            "help": "How to read 1,234. Default: as its column shows, else point.",
        },
    ),
    "sheet": (
        "--sheet",
        {"metavar": "NAME", "help": "One sheet of a workbook. Default: all with complaints."},
    ),
    "encoding": (
        "--encoding",
        {"default": "utf-8", "callback": _encoding, "help": "Of a text file. Default: utf-8."},
    ),
    "metadata_only": (
        "--metadata-only",
        {"is_flag": True, "help": "Accept a file with no column of texts or photos."},
    ),
}


def sheet_options(command: _Command) -> _Command:
    """Adds the options for reading a file, and passes them on as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(*args: Any, **given: Any) -> Any:
        from thali_client.files import ReadOptions

        reading = ReadOptions(
            is_district=_district_check(), **{name: given.pop(name) for name in _OPTIONS}
        )
        return command(*args, reading=reading, **given)

    for name, (flag, settings) in reversed(_OPTIONS.items()):
        click.option(flag, name, **settings)(with_reading)
    return with_reading


def progress(rows: Iterable[T], doing: str, total: int) -> Iterator[T]:
    """A bar on a terminal; in a log, a line now and then."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(rows, doing, total, leave=False, unit=" rows")
        return
    last = time.monotonic()
    for done, row in enumerate(rows):
        if time.monotonic() - last > _SECONDS_BETWEEN_LOG_LINES:
            click.echo(f"{doing}: {done:,} of {total:,} rows", err=True)
            last = time.monotonic()
        yield row


class SheetRun:
    """One command's pass over a file. Iterate for its rows; all else goes to standard error.

    Opening raises `FileError` if the file as a whole is unusable. End with `exit()`.
    """

    def __init__(self, path: Path, reading: ReadOptions, doing: str = "reading") -> None:
        from thali_client.files import Sheet

        self.sheet = Sheet(path, reading)
        self.refused = 0
        self._doing = doing
        for note in self.sheet.notes:
            self.say(f"{path.name}: {note}")

    def __iter__(self) -> Iterator[Row]:
        from thali_client.files import Refusal

        for row in progress(self.sheet, self._doing, len(self.sheet)):
            if isinstance(row, Refusal):
                self.refuse(row.where, row.cause)
                continue
            for warning in row.warnings:
                self.warn(row.where, warning)
            yield row

    def refuse(self, where: str, cause: str) -> None:
        """Also for rows that a later step refuses."""
        self.refused += 1
        self.say(f"{where}: refused: {cause}")

    def warn(self, where: str, message: str) -> None:
        self.say(f"{where}: {message}")

    def say(self, message: str) -> None:
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.write(printable(message), file=sys.stderr)  # above any bar
        else:
            click.echo(printable(message), err=True)

    def exit(self) -> None:
        """Ends the command with 1 if some rows were refused, and with 2 if all were."""
        if self.refused:
            self.say(f"{self.refused:,} of {len(self.sheet):,} rows were refused")
            raise click.exceptions.Exit(2 if self.refused >= len(self.sheet) else 1)
