"""`thali evaluate`: a model's quality on a labelled file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.labels import labelled_rows
from thali.cli.options import device_option
from thali.cli.output import printable
from thali.cli.sheets import SheetRun, sheet_options

if TYPE_CHECKING:
    from thali_client.files import ReadOptions


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", metavar="NAME", help="Default: the active one.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@device_option
@sheet_options
def evaluate(
    file: Path, model: str | None, as_json: bool, device: str, reading: ReadOptions
) -> None:
    """Measure a model on a file with a severity column.

    The figures are split by the file's language column, or else by script.
    """
    from thali.encoders.devices import pick_device
    from thali.store.registry import open_model
    from thali.training.evaluation import evaluate_model
    from thali.training.report import report_lines

    run = SheetRun(file, reading, "evaluating")
    evaluation = evaluate_model(labelled_rows(run), *open_model(model), pick_device(device))
    if as_json:
        click.echo(evaluation.model_dump_json(indent=2))
    else:
        click.echo("\n".join(map(printable, report_lines(evaluation))))
    run.exit()
