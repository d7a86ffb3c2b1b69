"""`thali models`: the registry."""

import getpass
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.labels import label_map_option, labelled_rows
from thali.cli.options import (
    EXISTING_FILE,
    device_option,
    json_option,
    print_lines,
    ready_store,
    say,
)
from thali.cli.sheets import SheetRun, progress, sheet_options
from thali.domain.errors import BadInput

if TYPE_CHECKING:
    from thali.training.fusion.report import TrainingReport
    from thali_client.files import ReadOptions

_NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _in_a_folder(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"the folder {path.parent} does not exist")
    return path


html_option = click.option(
    "--html", type=_NEW_FILE, callback=_in_a_folder, help="Also write the report as a web page."
)
_on_option = click.option(
    "--on", "file", type=EXISTING_FILE, help="A labelled file. Default: the stored labels."
)


@click.group()
def models() -> None:
    """List, compare, promote and move models."""


@models.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """Every model, oldest first."""
    from thali.store import models as stored

    with ready_store().read() as connection:
        active = stored.active(connection).name
        specs = [stored.named(connection, name) for name in stored.names(connection)]
    rows = [
        {
            "name": spec.name,
            "active": spec.name == active,
            "strategy": spec.options.get("strategy", spec.kind),
            "encoders": {modality: encoder.source for modality, encoder in spec.encoders.items()},
        }
        for spec in specs
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    width = max(len(spec.name) for spec in specs)
    for spec, row in zip(specs, rows, strict=True):
        sources = ", ".join(encoder.source for encoder in spec.encoders.values())
        state = "active" if row["active"] else ""
        print_lines([f"{spec.name:<{width}}  {state:<6}  {row['strategy']!s:<15}  {sources}"])


@models.command()
@click.argument("name", required=False)
@json_option
@html_option
def show(name: str | None, as_json: bool, html: Path | None) -> None:
    """A model's training report. Default: the active model."""
    from thali.registry.lookup import find_model
    from thali.training.fusion.report import REPORT_FILE, TrainingReport

    store = ready_store()
    spec = find_model(store, name)
    if REPORT_FILE in spec.files:
        report = TrainingReport.model_validate_json(store.model_file(spec.files[REPORT_FILE]))
        show_report(report.model_copy(update={"model": spec.name}), as_json, html)
    elif html:
        raise BadInput(f"'{spec.name}' was not made by 'thali train', so it has no report")
    elif as_json:
        click.echo(spec.model_dump_json(indent=2))
    else:
        print_lines([f"{spec.name} has no training report; 'thali evaluate' measures it"])
        print_lines(f"{m} encoder: {e.source} ({e.fingerprint})" for m, e in spec.encoders.items())


@models.command()
@click.argument("names", nargs=-1, required=True, metavar="[OLD] NEW")
@_on_option
@click.option(
    "--unlabelled",
    type=click.IntRange(0),
    default=1000,
    metavar="N",
    help="Also look for changes among the newest N stored complaints with no label. Default: 1000.",
)
@label_map_option
@json_option
@device_option
@sheet_options
def compare(
    names: tuple[str, ...],
    file: Path | None,
    unlabelled: int,
    label_map: Mapping[str, str],
    as_json: bool,
    device: str | None,
    reading: "ReadOptions",
) -> None:
    """Two models on the same complaints. OLD is the active one by default."""
    from thali.registry.lookup import find_model
    from thali.training.evaluation.comparison import compare_models
    from thali.training.evaluation.tables import comparison_lines

    if len(names) > 2:
        raise click.UsageError("name one model or two; a labelled file goes after --on")
    store = ready_store()
    old, new = (find_model(store, name) for name in (None, *names)[-2:])
    run = SheetRun(file, reading, "embedding") if file else None
    rows = labelled_rows(run, label_map) if run else None
    comparison = compare_models(store, old, new, rows, device, progress, unlabelled)
    if as_json:
        click.echo(comparison.model_dump_json(indent=2))
    else:
        print_lines(comparison_lines(comparison))
    if run:
        run.exit()


@models.command()
@click.argument("name")
@_on_option
@click.option("--force", is_flag=True, help="Skip the comparison with the active model.")
@label_map_option
@device_option
@sheet_options
def promote(
    name: str,
    file: Path | None,
    force: bool,
    label_map: Mapping[str, str],
    device: str | None,
    reading: "ReadOptions",
) -> None:
    """Make a model the active one, unless it is worse than the one that is."""
    from thali.registry import promotion
    from thali.registry.lookup import find_model

    store = ready_store()
    old, new = find_model(store, None), find_model(store, name)
    if old.name == name:
        click.echo(f"'{name}' is the active model already", err=True)
        return
    run = SheetRun(file, reading, "embedding") if file and not force else None
    judged = None
    if not force:  # forcing needs no model library
        from thali.training.evaluation.comparison import compare_models

        rows = labelled_rows(run, label_map) if run else None
        comparison = compare_models(store, old, new, rows, device, progress)
        judged = comparison.verdict, comparison.because
    grounds = promotion.grounds_for(name, old.name, judged)
    promotion.promote(store, name, old.name, getpass.getuser(), grounds, say)
    click.echo(f"Promoted '{name}' in place of '{old.name}': {grounds}", err=True)
    if run:
        run.exit()


@models.command()
def rollback() -> None:
    """Go back to the model that was active before the last promotion."""
    from thali.registry import promotion

    name = promotion.roll_back(ready_store(), getpass.getuser(), say)
    click.echo(f"Rolled back to '{name}'", err=True)


@models.command()
@click.argument("name")
@click.argument("file", required=False, type=_NEW_FILE)
@click.option("--out", type=_NEW_FILE, help="The same as FILE. Default: NAME.thali")
def export(name: str, file: Path | None, out: Path | None) -> None:
    """Write a model, with any encoders of your own, to one file."""
    from thali.registry.archive import write_archive
    from thali.registry.lookup import find_model

    store, path = ready_store(), file or out or Path(f"{name}.thali")
    write_archive(path, find_model(store, name), store.model_file)
    click.echo(f"Wrote {path}", err=True)


@models.command("import")
@click.argument("file", type=EXISTING_FILE)
@click.option("--name", help="Default: the name that it was exported under.")
def import_model(file: Path, name: str | None) -> None:
    """Check an exported model and add it. It is not promoted."""
    from thali.training.fusion.registering import import_archive

    spec = import_archive(ready_store(), file, name)
    click.echo(f"Imported '{spec.name}'", err=True)


def show_report(report: "TrainingReport", as_json: bool, html: Path | None) -> None:
    from thali.training.fusion.report import report_lines, report_page

    if html:
        html.write_text(report_page(report), encoding="utf-8")
    if as_json:
        click.echo(report.model_dump_json(indent=2))
    else:
        print_lines(report_lines(report))
