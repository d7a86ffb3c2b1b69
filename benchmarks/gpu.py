"""The image and text pools on a GPU, bytes in to vectors out: `python -m benchmarks.gpu`."""

import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks import encoder_timing as timing
from benchmarks.stock_encoders import StockImageEncoder, StockTextEncoder
from thali.domain.evidence import Content, Encoder
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import Device, pick_device
from thali.encoders.runtime.network import cosines
from thali.registry.bundled import default_file
from thali.training.default_model.corpus import read_corpus
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality


def print_agreement(
    ours: Encoder, spec: EncoderSpec, device: Device, contents: Sequence[Content]
) -> None:
    reference = timing.float32_encoder(spec, device)
    half, full = (
        np.concatenate([e.vectors for e in x.encode(contents)]) for x in (ours, reference)
    )
    found = cosines(half, full)
    print(f"{spec.modality}: cosine with float32 {found.mean():.5f}, worst {found.min():.5f}")


def compare(
    ours: Encoder, stock: Encoder, contents: Sequence[Content], sizes: Sequence[int], peer: int
) -> dict[str, float]:
    """The slower peer gets the first `peer` contents, at its best batch size."""
    batched = max(timing.rate(stock.encode, contents[:peer], size) for size in sizes)
    return {
        "thali": timing.rate(ours.encode, contents, ours.batch_limit),
        "transformers, float16, batched": batched,
        "transformers, float16, one at a time": timing.rate(
            stock.encode, contents[: min(peer // 2, 200)], 1
        ),
    }


def threaded_rate(stock: StockImageEncoder, photos: Sequence[Content], threads: int) -> float:
    """As with a data loader: the same preprocessing, on every core."""
    with ThreadPoolExecutor(threads) as decoders:
        started = time.perf_counter()
        for pixels in decoders.map(stock.prepare, timing.in_batches(photos, 8)):
            stock.forward(pixels)
        return len(photos) / (time.perf_counter() - started)


def time_photos(spec: EncoderSpec, device: Device, folder: Path) -> None:
    ours = load_encoder(spec, device, default_file)
    stock = StockImageEncoder(spec, device.name, torch.float16)
    for size, count, peer in (("messenger", 1024, 96), ("camera", 384, 24)):
        photos = timing.distinct_photos(folder / size, count)
        rates = compare(ours, stock, photos, (peer // 6, peer // 3), peer)
        rates[f"transformers, float16, decoding on {device.threads} threads"] = threaded_rate(
            stock, photos[: count // 3], device.threads
        )
        timing.print_rates(f"{size}-size photos", rates)
    print_agreement(ours, spec, device, photos[:21])


def time_texts(spec: EncoderSpec, device: Device) -> None:
    ours = load_encoder(spec, device, default_file)
    stock = StockTextEncoder(spec, device.name, torch.float16)
    texts = [Content(sample.text) for sample in read_corpus(timing.ROOT / "workers" / "corpus")]
    random.Random(0).shuffle(texts)
    timing.print_rates("texts", compare(ours, stock, texts, (64, 256, 512), len(texts)))
    print_agreement(ours, spec, device, texts[:300])


@click.command()
@click.option("--photos", type=Path, default=timing.DATA / "bench-photos")
@click.option("--image-checkpoint", help="A folder to load in place of the hub's checkpoint.")
@click.option("--text-checkpoint", help="Likewise.")
@click.option("--device", default="cuda")
def main(
    photos: Path, image_checkpoint: str | None, text_checkpoint: str | None, device: str
) -> None:
    chosen = pick_device(device)
    print(f"{torch.cuda.get_device_name(chosen.name)}, {chosen.threads} cores")
    time_photos(timing.encoder_spec(Modality.IMAGE, image_checkpoint), chosen, photos)
    time_texts(timing.encoder_spec(Modality.TEXT, text_checkpoint), chosen)


if __name__ == "__main__":
    main()
