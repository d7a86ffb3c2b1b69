"""`thali evaluate`: a model's quality on a labelled file."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.labels import labelled_rows
from thali.cli.options import EXISTING_FILE, device_option, print_lines
from thali.cli.sheets import SheetRun, sheet_options

if TYPE_CHECKING:
    from thali_client.files import ReadOptions


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--model", metavar="NAME", help="Default: the active one.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@device_option
@sheet_options
def evaluate(
    file: Path, model: str | None, as_json: bool, device: str | None, reading: "ReadOptions"
) -> None:
    """Measure a model on a file with a severity column.

    The figures are split by the file's language column, or else by script.
    """
    from thali.encoders.runtime.devices import pick_device
    from thali.registry.lookup import open_model
    from thali.training.evaluation.evaluate import evaluate_model
    from thali.training.evaluation.tables import evaluation_lines

    run = SheetRun(file, reading, "evaluating")
    evaluation = evaluate_model(labelled_rows(run), *open_model(model), pick_device(device))
    if as_json:
        click.echo(evaluation.model_dump_json(indent=2))
    else:
        print_lines(evaluation_lines(evaluation))
    run.exit()
