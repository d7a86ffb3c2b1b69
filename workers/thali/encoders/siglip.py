"""Builds the vision tower of a SigLIP checkpoint."""

from pathlib import Path

import numpy as np
from PIL import Image

from thali.encoders.network import Batch, Network
from thali.errors import SetupError
from thali.evidence import FileSource
from thali_schema.models import EncoderSpec


def build_siglip(spec: EncoderSpec, files: FileSource) -> Network:
    import torch
    from transformers import SiglipVisionModel
    from transformers.utils import logging

    class Tower(torch.nn.Module):
        def __init__(self, vision: SiglipVisionModel) -> None:
            super().__init__()
            self.vision = vision

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            scaled = pixels.permute(0, 3, 1, 2).to(self.vision.dtype) / 127.5 - 1
            pooled = self.vision(pixel_values=scaled).pooler_output
            return torch.nn.functional.normalize(pooled.float(), dim=-1)

    # Else it lists every weight of the text tower, which is left out on purpose.
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        vision = SiglipVisionModel.from_pretrained(
            spec.source, revision=spec.revision or "main", dtype=torch.float32
        )
    except OSError as error:
        raise SetupError(f"cannot load {spec.source} from the model hub: {error}") from error
    side = int(str(spec.options["side"]))
    return Network(
        Tower(vision),
        example=(np.zeros((2, side, side, 3), np.uint8),),
        replayable=True,
        samples=sample_photos(side),
        keep_wide=(".layers.0.", ".head."),
    )


def sample_photos(side: int) -> list[Batch]:
    """Squares in one strip, from the contributors to Anduin2017/HowToCook (Unlicense)."""
    with Image.open(Path(__file__).with_name("sample_photos.jpg")) as strip:
        count = strip.width // strip.height
        pixels = np.asarray(strip.resize((count * side, side)))
    photos = [photo.copy() for photo in np.split(pixels, count, axis=1)]
    # Screenshots and cut-outs have flat margins, which no photo of a dish shows.
    for photo, shade in zip(photos[::3], (255, 0, 255), strict=False):
        margin = side // 5
        photo[:margin] = photo[-margin:] = photo[:, :margin] = photo[:, -margin:] = shade
    return [(photo[np.newaxis],) for photo in photos]
