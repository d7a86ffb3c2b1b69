"""The monthly report as tables, from which the page and every file are made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pydantic import BaseModel

from thali.server.console.language import Language
from thali.server.console.names import NAMES
from thali.triage.daily_counts import COUNTS
from thali_schema.reports import PlaceFigures, Ranking, Report, Times
from thali_schema.words import CATEGORIES

Row = dict[str, Any]
"""Cells by column. `name` is what the row is called, and `code` is the API's word for it."""

_MOST_BLOCKS = 60
_LONGEST_NAME = 200
_SIZES = ("complaints", *COUNTS)
_PROGRESS = ("new", "acknowledged", "closed")
_TIMES = tuple(
    f"{step}_{figure}" for step in ("to_acknowledge", "to_close") for figure in Times.model_fields
)
_CASES = (*_PROGRESS, "overdue", *(each for each in _TIMES if each.endswith("_seconds")))
HEADINGS = {
    "complaints": "Complaints",
    "as_gravest": "As the gravest violation",
    "incidents": "Incidents",
    "kind": "Kind",
    "severity": "Level",
    "first_day": "From",
    "last_day": "Until",
    "to_acknowledge_cases": "Ever acknowledged",
    "to_acknowledge_median_seconds": "To acknowledge, median",
    "to_acknowledge_p90_seconds": "To acknowledge, 9 in 10",
    "to_close_median_seconds": "To close, median",
    "to_close_p90_seconds": "To close, 9 in 10",
    # Of rows
    "total": "Total",
    "none": "No violation named",
    "not_given": "Closed with no outcome",
    "open": "Still open",
    "to_acknowledge": "Not acknowledged in time",
    "to_close": "Not closed in time",
    "earlier_overdue": "Besides, from earlier months",
    "outbreak": "Outbreak",
    "others": "All others",
    "not_named": "Not given",
    "no_block": "Block not given",
}
WORDED = ("kind", "severity", "progress")  # the columns that hold the API's words


@dataclass(frozen=True, slots=True)
class Table:
    code: str
    title: str
    subject: str  # the heading of `name`
    columns: Sequence[str]
    rows: list[Row]
    footer: list[Row] = field(default_factory=list)
    places: Sequence[str] = ()  # the columns that say where a row is
    note: str = ""

    @property
    def is_plotted(self) -> bool:
        return "critical" in self.columns or "as_gravest" in self.columns

    @property
    def longest_bar(self) -> int:
        return max((row["complaints"] for row in self.rows if self.has_bar(row)), default=0)

    def has_bar(self, row: Row) -> bool:
        """A remainder's would dwarf the others."""
        return self.is_plotted and row.get("code") not in ("others", "not_named")

    def whereabouts(self, row: Row) -> str:
        return ", ".join(row[each] for each in self.places if row.get(each))


def word(code: str, t: Language) -> str:
    return t(HEADINGS.get(code) or NAMES.get(code, code))


def in_words(row: Row, column: str, t: Language) -> str:
    """A cell, for the page or a terminal."""
    value = row.get(column)
    if value is None:
        return "–" if column in row and column.endswith("_seconds") else ""
    if column.endswith("_seconds"):
        return _span(value, t)
    if isinstance(value, date):
        return t.day(value, year=False)
    return f"{value:,}" if isinstance(value, int) else word(value, t) if column in WORDED else value


def _span(seconds: int, t: Language) -> str:
    """Finer than the queue's: 1.9 hours must not read as the 1 that is allowed."""
    if seconds >= 2 * 86400:
        return t("{n} days", n=f"{seconds / 86400:.1f}")
    return t("{n} h", n=f"{seconds / 3600:.1f}") if seconds >= 3600 else t.span(seconds)


def heading(report: Report, t: Language) -> tuple[str, str]:
    """The month and the place."""
    month = date.fromisoformat(f"{report.month}-01")
    place = ", ".join(filter(None, (report.block, report.district, report.state)))
    return f"{t(f'{month:%b}')} {month.year}", place or t("All places")


def notes(report: Report, t: Language) -> list[str]:
    when, erased = t.time(report.as_of), f"{report.erased:,}"
    said = {
        t("Complaints first reported in this month, as they stood on {when}.", when=when): True,
        t("The month is not over yet."): not report.is_whole,
        t("Erased, and in no other figure: {n}.", n=erased): report.erased,
    }
    return [note for note, holds in said.items() if holds]


def tables(report: Report, t: Language, *, shortened: bool = False) -> list[Table]:
    """`shortened` is for reading: it leaves out the days, and the blocks beyond the gravest."""

    def rows(found: Mapping[str, BaseModel]) -> list[Row]:
        return [_row(code, each, t) for code, each in found.items()]

    total, levels = [_row("total", report.total, t)], rows(report.levels)
    violations, overdue = rows(report.violations), rows(report.overdue)
    incidents = rows(report.incidents)
    for row, category in zip(violations, CATEGORIES, strict=False):
        row["mark"] = category.severity
    days = [_cells(each) | {"name": day.isoformat()} for day, each in report.days.items()]
    found = [
        Table(
            "levels",
            t("Cases by level"),
            t("Level"),
            ("complaints", *_PROGRESS, "reopened", "overdue"),
            levels,
            total,
        ),
        Table(
            "times",
            t("Time to acknowledge and to close"),
            t("Level"),
            ("complaints", *_TIMES[:3], "closed", *_TIMES[4:]),
            levels,
            total,
            note=t("From arrival, for the cases that got so far. Closing also acknowledges."),
        ),
        Table(
            "overdue",
            t("Overdue cases"),
            "",
            _SIZES,
            overdue,
            [_sum("total", overdue, _SIZES, t), _row("earlier_overdue", report.earlier_overdue, t)],
        ),
        Table(
            "violations",
            t("Violations"),
            t("Violation"),
            ("complaints", "as_gravest"),
            violations,
            [total[0] | {"as_gravest": report.total.complaints}],
            note=t("A complaint can have several. The last column counts each complaint once."),
        ),
        Table("outcomes", t("Outcomes"), t("Outcome"), _SIZES, rows(report.outcomes), total),
        *_of_places(report, t, total, shortened=shortened),
        Table(
            "incidents",
            t("Incidents"),
            t("Kind"),
            ("incidents", *_PROGRESS),
            incidents,
            [_sum("total", incidents, ("incidents", *_PROGRESS), t)],
        ),
        _gravest_incidents(report, t),
        _ranked("kitchens", t("Most grave complaints: kitchens"), report.kitchens, t),
        _ranked("schools", t("Most grave complaints: schools"), report.schools, t),
    ]
    by_day = Table("days", t("Complaints by day"), t("Day"), _SIZES, days, total)
    return found if shortened else [*found, by_day]


def _cells(figures: BaseModel) -> Row:
    cells = dict(vars(figures))
    for step in ("to_acknowledge", "to_close"):
        if times := cells.pop(step, None):
            cells |= {f"{step}_{name}": value for name, value in vars(times).items()}
    return cells


def _row(code: str, figures: BaseModel, t: Language) -> Row:
    return _cells(figures) | {"code": str(code), "name": word(code, t)}


def _sum(code: str, rows: Sequence[Row], columns: Iterable[str], t: Language) -> Row:
    sums = {column: sum(row[column] for row in rows) for column in columns}
    return sums | {"code": code, "name": word(code, t)}


def _place(figures: PlaceFigures, tier: str, t: Language) -> Row:
    if name := getattr(figures, tier):
        return _cells(figures) | {"name": name}
    return _row("no_block" if figures.district else "unplaced", figures, t)


def _of_places(report: Report, t: Language, total: list[Row], *, shortened: bool) -> list[Table]:
    districts = [_place(each, "district", t) for each in report.districts]
    blocks, note = [_place(each, "block", t) for each in report.blocks], ""
    if shortened and len(blocks) > _MOST_BLOCKS and not report.district:
        blocks.sort(key=lambda row: (-row["critical"] - row["high"], -row["critical"]))
        rest = _sum("others", blocks[_MOST_BLOCKS:], (*_SIZES, *_PROGRESS, "overdue"), t)
        blocks = [*blocks[:_MOST_BLOCKS], rest]
        note = t("Those with the most grave complaints. The files have every block.")
    state = () if report.state else ("state",)
    above = (*(() if report.district else ("district",)), *state)
    district, block = t("District"), t("Block")
    of_districts = [
        Table("districts", t("Complaints by district"), district, _SIZES, districts, total, state),
        Table("district_cases", t("Cases by district"), district, _CASES, districts, total, state),
    ]
    of_blocks = [
        Table("blocks", t("Complaints by block"), block, _SIZES, blocks, total, above, note),
        Table("block_cases", t("Cases by block"), block, _CASES, blocks, total, above),
    ]
    if report.district:  # its one row would only repeat the total, or pass a block's off as its own
        return of_blocks
    return of_districts + (of_blocks if report.state and not shortened else of_blocks[:1])


def _gravest_incidents(report: Report, t: Language) -> Table:
    rows = []
    for each in report.gravest_incidents:
        kitchen = f"{t('Kitchen')} {each.kitchen_id}: " * (
            each.kind == "outbreak" and bool(each.kitchen_id)
        )
        name = (kitchen + ", ".join(each.schools)).removesuffix(": ")
        if len(name) > _LONGEST_NAME:
            name = name[:_LONGEST_NAME] + "…"
        rows.append(_cells(each) | {"name": name, "district": ", ".join(each.districts)})
    every = sum(kind.incidents for kind in report.incidents.values())
    return Table(
        "gravest_incidents",
        t("The gravest incidents"),
        t("Place"),
        ("kind", "severity", "progress", "first_day", "last_day", "complaints"),
        rows,
        places=("district", "state"),
        note=t("The first {n} of {all}.", n=len(rows), all=f"{every:,}") * (every > len(rows)),
    )


def _ranked(code: str, title: str, ranking: Ranking, t: Language) -> Table:
    columns, is_school = ("complaints", "critical", "high"), code == "schools"
    rows = [_cells(each) | {"name": each.name or each.id} for each in ranking.top]
    for row in rows:
        row["school_id"] = row["id"] if is_school and row["id"] != row["name"] else None
    rows += [_row("others", ranking.others, t), _row("not_named", ranking.not_named, t)]
    return Table(
        code,
        title,
        t("School") if is_school else t("Kitchen"),
        columns,
        rows,
        [_sum("total", rows, columns, t)],
        (*("school_id", "block") * is_school, "district", "state"),
        t("Grave means high or critical."),
    )
