"""What the commands that read labels share: users' names for the levels, and the two sources."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.sheets import SheetRun, progress
from thali_schema.words import LEVELS

if TYPE_CHECKING:
    from thali.encoders.devices import Device
    from thali.evidence import FileSource
    from thali.store.dialects import AnyRow
    from thali.store.store import Store
    from thali.training.examples import Example
    from thali_client.files import ReadOptions, Row
    from thali_schema.models import EncoderSpec
    from thali_schema.words import Modality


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


class LabelledRun(SheetRun):
    def __init__(self, path: Path, reading: ReadOptions, label_map: Mapping[str, str]) -> None:
        super().__init__(path, reading, "embedding")
        self._label_map = label_map

    def __iter__(self) -> Iterator[Row]:
        for row in super().__iter__():
            label = self._label_map.get((row.label or "").strip().casefold(), row.label)
            yield replace(row, label=label)


def embed_stored(
    store: Store,
    rows: Sequence[AnyRow],
    encoders: Mapping[Modality, EncoderSpec],
    files: FileSource,
    device: Device,
) -> list[Example]:
    from thali.training.examples import stored_examples

    examples = stored_examples(store, rows, encoders, files, device)
    return list(progress(examples, "reading", len(rows)))
