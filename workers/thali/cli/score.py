"""`thali score` and `thali evaluate`, which run a model on a file with no server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.labels import labelled_rows
from thali.cli.options import EXISTING_FILE, device_option, print_lines
from thali.cli.output import check_out, output_options, write_results
from thali.cli.sheets import SheetRun, progress, sheet_options

if TYPE_CHECKING:
    from thali_client.files import ReadOptions
    from thali_schema.results import Result


@click.command()
@click.argument("file", type=EXISTING_FILE)
@output_options
@click.option("--model", "model_name", metavar="NAME", help="Default: the active model.")
@device_option
@sheet_options
def score(
    file: Path,
    output_format: str | None,
    out: Path | None,
    model_name: str | None,
    device: str | None,
    reading: ReadOptions,
) -> None:
    """Score a file of complaints, with no server. Nothing is stored."""
    import logging

    from thali import logs
    from thali.domain.errors import BadInput, Conflict
    from thali.pipeline.upgrade import open_model
    from thali.pools.scoring import score_all

    logs.configure(logging.WARNING)
    check_out(out, file)
    run = SheetRun(file, reading)
    rows = ((row.where, row.submission) for row in run)

    def results() -> Iterator[Result]:
        with closing(score_all(rows, *open_model(model_name), device)) as scored:
            for where, outcome in progress(scored, "scoring", len(run.sheet)):
                if isinstance(outcome, BadInput):
                    problem = "differs" if isinstance(outcome, Conflict) else f"({outcome.cause})"
                    run.refuse(where, f"an earlier row has the same ID: {outcome.field} {problem}")
                else:
                    yield outcome

    write_results(results(), output_format, out)
    run.exit()


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--model", metavar="NAME", help="Default: the active one.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@device_option
@sheet_options
def evaluate(
    file: Path, model: str | None, as_json: bool, device: str | None, reading: ReadOptions
) -> None:
    """Measure a model on a file with a severity column.

    The figures are split by the file's language column, or else by script.
    """
    from thali.encoders.runtime.devices import pick_device
    from thali.pipeline.upgrade import open_model
    from thali.training.evaluation.evaluate import evaluate_model
    from thali.training.evaluation.tables import evaluation_lines

    run = SheetRun(file, reading, "evaluating")
    evaluation = evaluate_model(labelled_rows(run), *open_model(model), pick_device(device))
    if as_json:
        click.echo(evaluation.model_dump_json(indent=2))
    else:
        print_lines(evaluation_lines(evaluation))
    run.exit()
