"""`thali train`."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.labels import label_map_option, labelled_rows
from thali.cli.models import html_option, show_report
from thali.cli.options import EXISTING_FILE, device_option, json_option, ready_store, say
from thali.cli.sheets import SheetRun, progress, sheet_options
from thali.domain.errors import BadInput
from thali.fusion.strategies import STRATEGIES
from thali_schema.words import Modality

if TYPE_CHECKING:
    from thali_client.files import ReadOptions

_OWN_ENCODER = "Your own, in place of the active model's. Repeat it to join two."


@click.command()
@click.argument("file", required=False, type=EXISTING_FILE)
@click.option("--name", required=True, help="Of the new model.")
@click.option(
    "--strategy",
    type=click.Choice(["auto", *STRATEGIES]),
    default="auto",
    metavar="NAME",
    help=f"auto (the default) chooses by cross-validation among: {', '.join(STRATEGIES)}.",
)
@click.option("--image-encoder", multiple=True, metavar="ENCODER", help=_OWN_ENCODER)
@click.option("--text-encoder", multiple=True, metavar="ENCODER", help=_OWN_ENCODER)
@click.option("--encoders-of", metavar="MODEL", help="Default: the active model.")
@click.option("--ignore", multiple=True, metavar="FIELD", help="Leave a field out. Repeatable.")
@click.option("--keep", multiple=True, metavar="FIELD", help="Use a field that looks like a leak.")
@label_map_option
@click.option(
    "--split",
    type=click.Choice(["groups", "date"]),
    default="groups",
    help="Test on other schools (the default), or on other stretches of time.",
)
@click.option("--date-field", metavar="FIELD", help="Split by this date. Default: meal_date.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N")
@click.option("--from-scratch", is_flag=True, help="Do not start from the default model.")
@json_option
@html_option
@device_option
@sheet_options
def train(
    file: Path | None,
    name: str,
    strategy: str,
    image_encoder: Sequence[str],
    text_encoder: Sequence[str],
    encoders_of: str | None,
    ignore: Sequence[str],
    keep: Sequence[str],
    label_map: Mapping[str, str],
    split: str,
    date_field: str | None,
    seed: int,
    from_scratch: bool,
    as_json: bool,
    html: Path | None,
    device: str | None,
    reading: "ReadOptions",
) -> None:
    """Train a model on a file with a severity column, or else on the stored labels.

    The model is added to the registry. It scores nothing until 'thali models promote'.
    """
    from thali.encoders.runtime.devices import pick_device
    from thali.registry import lookup
    from thali.training.data.embedding import choose_encoders
    from thali.training.data.examples import file_examples, labelled_examples

    store = ready_store()
    lookup.check_new_name(store, name)
    run = SheetRun(file, reading, "embedding") if file else None
    own = {Modality.IMAGE: image_encoder, Modality.TEXT: text_encoder}
    encoders, files = choose_encoders(store, encoders_of, own)
    if run:
        rows = labelled_rows(run, label_map)
        examples = list(file_examples(rows, encoders, files, pick_device(device)))
    else:
        examples = labelled_examples(store, encoders, files, pick_device(device), progress)
    if run and run.refused and not examples:
        raise BadInput("no row could be used; --map names columns, and --label-map names levels")

    # Imported only now, so that torch is not in memory beside the encoders.
    from thali.training.fusion.registering import train_and_register
    from thali.training.fusion.trainer import TrainingConfig

    by_date = split == "date" or bool(date_field)
    config = TrainingConfig(strategy, ignore, keep, by_date, date_field, seed, from_scratch)
    paired = [modality for modality, choices in own.items() if len(choices) == 2]
    report = train_and_register(store, name, examples, encoders, files, config, paired, say)
    show_report(report, as_json, html)
    on = f" --on {shlex.quote(str(file))}" if file else ""
    click.echo(f"Saved '{name}'. To use it: thali models promote {name}{on}", err=True)
    if run:
        run.exit()
