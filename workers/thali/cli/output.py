"""Writes results as a table for people, CSV for spreadsheets or JSON Lines for programs."""

from __future__ import annotations

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from thali_client.spreadsheets import BYTE_ORDER_MARK, category_with_days, inert, violations_cell
from thali_client.spreadsheets import printable as printable  # for the other commands too
from thali_schema.words import LEVELS, Modality

if TYPE_CHECKING:
    from thali_schema.results import Result

_FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_ROWS_THAT_SET_WIDTHS = 200
_CSV_COLUMNS = (
    *("complaint_id", "severity", "needs_review", "urgent", "label", "reasons"),
    *(f"p_{level}" for level in LEVELS),
    *(f"{modality}_{detail}" for modality in Modality for detail in ("state", "influence")),
    *("errors", "status", "revision", "model", "scored_at", "level", "violations"),
)


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `--format` and `--out`, passed as `output_format` and `out`."""
    click.option(
        "--out",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Write to this file, not to standard output.",
    )(command)
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", "csv", "jsonl"]),
        help="Default: by the ending of --out, else table.",
    )(command)


def check_folder(out: Path) -> None:
    if not out.parent.is_dir():
        raise click.BadParameter(f"the folder {out.parent} does not exist", param_hint="--out")


def check_out(out: Path | None, source: Path | None = None) -> None:
    """Call it before long work whose results would have nowhere to go."""
    if out is None:
        return
    check_folder(out)
    if source and out.exists() and out.samefile(source):
        raise click.BadParameter("it would overwrite the complaints", param_hint="--out")
    if out.suffix.lower() in (".xlsx", ".xls"):
        raise click.BadParameter("write a .csv, which Excel opens", param_hint="--out")


def write_results(
    results: Iterable[Result], output_format: str | None, out: Path | None, *, live: bool = False
) -> None:
    """Streams. With `live`, each result is shown as soon as it comes."""
    check_out(out)
    chosen = output_format or _FORMAT_OF_SUFFIX.get(out.suffix.lower() if out else "", "table")
    rest = iter(results)
    # Work that fails at once must not empty an earlier file of results.
    head = list(islice(rest, _ROWS_THAT_SET_WIDTHS if chosen == "table" and not live else 1))
    with _opened(out, live) as stream:
        if chosen == "table":
            _write_table(head, rest, stream)
        elif chosen == "csv":
            _write_csv(chain(head, rest), stream)
        else:
            for result in chain(head, rest):
                stream.write(result.model_dump_json() + "\n")


@contextmanager
def _opened(out: Path | None, live: bool) -> Iterator[TextIO]:
    if out:
        with out.open("w", buffering=1 if live else -1, encoding="utf-8", newline="") as file:
            yield file
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="", line_buffering=live or None)
    yield sys.stdout
    sys.stdout.flush()


def _write_table(head: list[Result], rest: Iterator[Result], stream: TextIO) -> None:
    id_width = min(40, max([12, *(len(result.complaint_id) for result in head)]))

    def write(*cells: str) -> None:
        line = "{:<{width}}  {:<8}  {:>6}  {:<14}  {}".format(*cells, width=id_width)
        stream.write(printable(line).rstrip() + "\n")

    write("id", "severity", "chance", "flags", "reasons")
    for result in chain(head, rest):
        chances = result.probabilities
        flags = {
            "urgent": result.urgent,
            "review": result.needs_review,
            result.status: result.status != "complete",
            f"labelled {result.label}": result.label,
            f"counts as {result.level}": result.label and result.level != result.label,
        }
        named = ", ".join(dict.fromkeys(map(category_with_days, result.violations)))
        write(
            result.complaint_id,
            result.severity or "-",
            f"{chances[result.severity]:.0%}" if chances and result.severity else "-",
            ", ".join(flag for flag, raised in flags.items() if raised),
            (named and f"[{named}] ") + "; ".join([*result.reasons, *_errors(result)]),
        )


def _write_csv(results: Iterable[Result], stream: TextIO) -> None:
    stream.write(BYTE_ORDER_MARK)
    writer = csv.DictWriter(stream, _CSV_COLUMNS, extrasaction="ignore")
    writer.writeheader()
    for result in results:
        row = result.model_dump(mode="json", include=set(_CSV_COLUMNS))
        row |= {"reasons": "; ".join(result.reasons), "errors": "; ".join(_errors(result))}
        row["violations"] = violations_cell(result.violations)
        row |= {f"p_{level}": chance for level, chance in (result.probabilities or {}).items()}
        for modality, part in result.modalities.items():
            row |= {f"{modality}_state": part.state, f"{modality}_influence": part.influence}
        writer.writerow({column: inert(value) for column, value in row.items()})


def _errors(result: Result) -> list[str]:
    return [f"{name}: {part.error}" for name, part in result.modalities.items() if part.error]


def aligned(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
