"""`thali train`."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thali.cli.labels import LabelledRun, embed_stored, label_map_option, labelled_rows
from thali.cli.models import html_option, show_findings
from thali.cli.options import EXISTING_FILE, device_option, json_option, ready_store
from thali.cli.sheets import sheet_options
from thali.domain.errors import BadInput
from thali.fusion.strategies import STRATEGIES
from thali_schema.words import Modality

if TYPE_CHECKING:
    from thali.domain.evidence import FileSource
    from thali.store.store import Store
    from thali.training.data.examples import Example
    from thali_client.files import ReadOptions
    from thali_schema.models import EncoderSpec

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
    reading: ReadOptions,
) -> None:
    """Train a model on a file with a severity column, or else on the stored labels.

    The model is added to the registry. It scores nothing until 'thali models promote'.
    """
    from thali.encoders.runtime.devices import pick_device
    from thali.registry import lookup
    from thali.store import complaints, models
    from thali.training.data.examples import file_examples

    store = ready_store()
    lookup.check_new_name(store, name)
    run = LabelledRun(file, reading, label_map) if file else None
    own = {Modality.IMAGE: image_encoder, Modality.TEXT: text_encoder}
    encoders, files = _encoders(store, encoders_of, own)
    if run:
        examples = list(file_examples(labelled_rows(run), encoders, files, pick_device(device)))
    else:
        with store.read() as connection:
            rows = complaints.labelled(connection)
        if not rows:
            raise BadInput("no stored complaint has a label: label some, or name a labelled file")
        examples = embed_stored(store, rows, encoders, files, pick_device(device))
    if run and run.refused and not examples:
        raise BadInput("no row could be used; --map names columns, and --label-map names levels")

    from thali.training.fusion.trainer import Recipe, train_model

    for modality in (modality for modality, choices in own.items() if len(choices) == 2):
        encoders[modality], files, examples = _tuned_pair(encoders[modality], files, examples, seed)
    click.echo(f"Training on {len(examples):,} labelled complaints", err=True)
    recipe = Recipe(strategy, ignore, keep, split == "date" or bool(date_field), date_field, seed)
    start = None if from_scratch else lookup.default_for(store, encoders)
    trained = train_model(name, examples, encoders, files, recipe, start)
    # Read first, to keep the transaction short.
    contents = {digest: trained.files(digest) for digest in trained.spec.digests}
    with store.write() as connection:
        models.add(connection, trained.spec, contents.__getitem__)
    show_findings(trained.findings, as_json, html)
    on = f" --on {shlex.quote(str(file))}" if file else ""
    click.echo(f"Saved '{name}'. To use it: thali models promote {name}{on}", err=True)
    if run:
        run.exit()


def _encoders(
    store: Store, model: str | None, own: Mapping[Modality, Sequence[str]]
) -> tuple[dict[Modality, EncoderSpec], FileSource]:
    from thali.store import models

    with store.read() as connection:
        spec = models.named(connection, model) if model else models.active(connection)
    encoders = dict(spec.encoders)
    contents: dict[str, bytes] = {}
    for modality, choices in own.items():
        if choices:
            from thali.training.encoders.own_encoders import resolve

            encoders[modality], files = resolve(modality, choices)
            contents |= files
    return encoders, lambda digest: contents.get(digest) or store.model_file(digest)


def _tuned_pair(
    spec: EncoderSpec, files: FileSource, examples: list[Example], seed: int
) -> tuple[EncoderSpec, FileSource, list[Example]]:
    from thali.training.encoders.pairing import tune

    tuned = tune(spec, examples, seed)
    click.echo(f"{'joining the ' + spec.modality + ' encoders':<28}accuracy  retrieval", err=True)
    for way, score in tuned.scores.items():
        mark = "  chosen" if way == tuned.chosen else ""
        click.echo(f"{way:<28}{score.accuracy:>8.3f}{score.retrieval:>11.3f}{mark}", err=True)
    return tuned.spec, lambda digest: tuned.files.get(digest) or files(digest), tuned.examples
