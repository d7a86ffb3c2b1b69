"""Builds the vision tower of a SigLIP checkpoint."""

import numpy as np

from thali.encoders.network import Network
from thali.encoders.sample_photos import sample_photos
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
