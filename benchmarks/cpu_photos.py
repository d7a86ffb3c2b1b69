"""The image pool on a CPU, bytes in to vectors out: `python -m benchmarks.cpu_photos`."""

import os
from pathlib import Path
from unittest.mock import patch

import click
import torch

from benchmarks import encoder_timing as timing
from benchmarks.stock_encoders import StockImageEncoder, native_dtypes
from thali.encoders.image.encoder import ImageEncoder
from thali.encoders.runtime.devices import pick_device
from thali.registry.bundled import default_file
from thali_schema.words import Modality


@click.command()
@click.option("--photos", type=Path, default=timing.DATA / "bench-photos")
@click.option("--checkpoint", help="A folder to load in place of the hub's checkpoint.")
@click.option("--threads", type=int)
@click.option("--count", default=48, show_default=True, help="Photos of each size.")
def main(photos: Path, checkpoint: str | None, threads: int | None, count: int) -> None:
    spec, device = timing.encoder_spec(Modality.IMAGE, checkpoint), pick_device("cpu", threads)
    print(f"{timing.processor()}, {device.threads} threads")
    torch.set_num_threads(device.threads)
    encoders: dict[str, ImageEncoder | StockImageEncoder] = {}
    for precision in ("auto", "wide"):
        with patch.dict(os.environ, THALI_PRECISION=precision):
            ours = ImageEncoder(spec, device, default_file)
        encoders[f"thali, {ours.runner.precision}"] = ours
    for dtype in native_dtypes():
        encoders[f"transformers, {dtype}"] = StockImageEncoder(spec, dtype=getattr(torch, dtype))
    for size in ("messenger", "camera"):
        contents = timing.distinct_photos(photos / size, count)
        batch = 4 * device.threads
        rates = {name: timing.rate(each.encode, contents, batch) for name, each in encoders.items()}
        timing.print_rates(f"{size}-size photos", rates)


if __name__ == "__main__":
    main()
