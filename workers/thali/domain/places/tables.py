"""Reads the gazetteer's files in `data/`."""

import csv
from pathlib import Path


def rows_of(table: str) -> list[list[str]]:
    """The rows below the header, each as long as the header."""
    with (Path(__file__).parent / "data" / f"{table}.tsv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [row + [""] * (len(header) - len(row)) for row in rows if row]


def listed(cell: str) -> list[str]:
    return cell.split("|") if cell else []
