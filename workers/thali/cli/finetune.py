"""`thali finetune`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from thali.cli.options import EXISTING_FILE, device_option
from thali.cli.sheets import SheetRun, sheet_options
from thali.domain.errors import BadInput
from thali_schema.words import Modality

if TYPE_CHECKING:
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
    device: str | None,
    reading: ReadOptions,
    **hyperparameters: Any,  # the other fields of `FineTuningConfig`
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
    from thali.training.encoders.finetuning import EpochResult, FineTuner, FineTuningConfig
    from thali.training.encoders.trainable import prepare

    def report(epoch: EpochResult) -> None:
        run.say(f"epoch {epoch.number}: held-out loss {epoch.loss:.3f}, F1 {epoch.macro_f1:.3f}")

    chosen, rows = pick_device(device), labelled_rows(run)
    method = merge if with_metadata else None
    trainable, examples = prepare(Modality(part), encoder, rows, chosen, method, ignore, run.say)
    config = FineTuningConfig(layers, **hyperparameters)
    try:
        best = FineTuner(trainable, chosen, config).run(examples, report)
    except MemoryError as error:
        raise BadInput("out of memory: lower --batch-size or --layers") from error
    trainable.save(out)
    run.say(
        f"Saved epoch {best.number}. Use it with: thali train FILE --{part}-encoder {out}. "
        "The encoder has seen these labels, so judge that model on other complaints."
    )
    run.exit()
