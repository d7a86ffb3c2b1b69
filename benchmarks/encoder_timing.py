"""Inputs that never repeat, and the rate at which an encoder gets through them."""

import os
import platform
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from PIL import Image

from thali.domain.evidence import Content, Encoder
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import Device
from thali.registry.bundled import default_file, default_spec
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"


def processor() -> str:
    """Cloud machines often give only the maker, so the family and model numbers come too."""
    info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", info.read_text() if info.exists() else ""))
    if "model name" not in facts:
        return platform.processor() or platform.machine()
    return f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')})"


def encoder_spec(modality: Modality, checkpoint: str | None) -> EncoderSpec:
    """The default model's, perhaps with a folder of the same architecture in the hub's place."""
    spec = default_spec().encoders[modality]
    return spec.model_copy(update={"source": checkpoint, "revision": None}) if checkpoint else spec


def float32_encoder(spec: EncoderSpec, device: Device) -> Encoder:
    """The same network in torch, at float32."""
    with patch.dict(os.environ, THALI_PRECISION="float32"):
        return load_encoder(spec, device, default_file)


def distinct_photos(folder: Path, count: int) -> list[Content]:
    """The folder's photos, cropped a little differently each time round."""
    photos = [Image.open(path).convert("RGB") for path in sorted(folder.iterdir())]

    def cropped_copy(number: int) -> Content:
        turn, index = divmod(number, len(photos))
        with tempfile.TemporaryFile() as file:  # into memory, Pillow encodes on one thread only
            cropped = photos[index].crop((*divmod(turn, 16), *photos[index].size))
            cropped.save(file, "JPEG", quality=85)
            file.seek(0)
            return Content(photos=[file.read()])

    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(cropped_copy, range(count)))


def in_batches(contents: Sequence[Content], size: int) -> list[Sequence[Content]]:
    return [contents[start : start + size] for start in range(0, len(contents), size)]


def rate(
    encode: Callable[[Sequence[Content]], object], contents: Sequence[Content], size: int
) -> float:
    """Contents a second, after a first batch that is not timed."""
    first, *rest = in_batches(contents, size)
    encode(first)
    started = time.perf_counter()
    for batch in rest:
        encode(batch)
    return sum(map(len, rest)) / (time.perf_counter() - started)


def print_rates(title: str, rates: dict[str, float]) -> None:
    """Each line ends with how many times faster the first entry is."""
    print(title)
    ours = next(iter(rates.values()))
    for name, each in rates.items():
        print(f"  {name:<52}{each:>10.2f}/s{ours / each:>8.2f}×", flush=True)
