"""`thali finetune`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from thali.cli.options import EXISTING_FILE, device_option
from thali.cli.sheets import SheetRun, sheet_options
from thali.domain.errors import BadInput
from thali_schema.words import Modality

if TYPE_CHECKING:
    from thali.training.encoders.finetune_loop import Epoch
    from thali_client.files import ReadOptions


def _layers(_: click.Context, __: click.Parameter, given: str) -> int | None:
    if given != "all" and not (given.isdecimal() and int(given)):
        raise click.BadParameter("give a number above 0, or 'all'")
    return None if given == "all" else int(given)


@click.command()
@click.argument("part", type=click.Choice(["image", "text"]))
@click.argument("file", type=EXISTING_FILE)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--encoder",
    "--image-encoder",
    "--text-encoder",
    "encoder",
    default="default",
    help="Where to start: a hub name, a folder or ARCHITECTURE:FILE. Default: the default model's.",
)
@click.option("--layers", default="2", callback=_layers, help="The last N (2) layers, or 'all'.")
@click.option("--with-metadata", is_flag=True, help="Merge the metadata into the image network.")
@click.option(
    "--merge",
    type=click.Choice(["concat", "attention"]),
    default="concat",
    help="How: concatenation and a 1×1 convolution (default), or attention-weighted addition.",
)
@click.option("--ignore", multiple=True, metavar="FIELD", help="Leave this field out. Repeatable.")
@click.option("--epochs", type=click.IntRange(1), default=10, help="At most this many (10).")
@click.option("--patience", type=click.IntRange(1), default=2, help="Epochs without a gain (2).")
@click.option("--batch-size", type=click.IntRange(1), default=16, show_default=True)
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True))
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@device_option
@sheet_options
def finetune(
    part: str,
    file: Path,
    out: Path,
    encoder: str,
    layers: int | None,
    with_metadata: bool,
    merge: Literal["concat", "attention"],
    ignore: tuple[str, ...],
    epochs: int,
    patience: int,
    batch_size: int,
    learning_rate: float | None,
    seed: int,
    device: str | None,
    reading: ReadOptions,
) -> None:
    """Fine-tune an encoder on a labelled file, into a folder that `thali train` can use."""
    if with_metadata and part != "image":
        raise BadInput("--with-metadata is for image encoders only")
    if out.exists() and any(out.iterdir()):
        raise BadInput(f"{out} is not empty", "--out")
    out.mkdir(parents=True, exist_ok=True)
    run = SheetRun(file, reading)

    from thali.cli.labels import labelled_rows
    from thali.encoders.runtime.devices import pick_device
    from thali.training.encoders.finetune_loop import FineTuning, Schedule
    from thali.training.encoders.finetune_setup import prepare

    def report(epoch: Epoch) -> None:
        run.say(f"epoch {epoch.number}: held-out loss {epoch.loss:.3f}, F1 {epoch.macro_f1:.3f}")

    chosen = pick_device(device)
    merging = merge if with_metadata else None
    subject, examples = prepare(
        Modality(part), encoder, labelled_rows(run), chosen, merging, ignore, run.say
    )
    schedule = Schedule(layers, epochs, patience, batch_size, learning_rate, seed)
    try:
        best = FineTuning(subject, chosen, schedule).run(examples, report)
    except MemoryError as error:
        raise BadInput("out of memory: lower --batch-size or --layers") from error
    subject.save(out)
    run.say(
        f"Saved epoch {best.number}. Use it with: thali train FILE --{part}-encoder {out}. "
        "The encoder has seen these labels, so judge that model on other complaints."
    )
    run.exit()
