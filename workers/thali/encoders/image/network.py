"""Builds the image network that a spec describes: SigLIP, or a user's own.

A CPU worker with a warm cache imports this module, so torch is imported only inside the builders.
"""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from thali.domain.errors import BadInput, SetupError
from thali.domain.evidence import FileSource
from thali.encoders.image.options import ImageOptions
from thali.encoders.runtime.cache import OFFLINE_HINT
from thali.encoders.runtime.network import Batch, Builder, Network
from thali_schema.models import EncoderSpec

MERGE_FILE = "merge.safetensors"


def build_image_network(spec: EncoderSpec, files: FileSource) -> Network:
    from safetensors.torch import load

    from thali.encoders import checkpoints
    from thali.encoders.image.backbone import Backbone

    options = ImageOptions.model_validate(spec.options)
    try:
        if options.architecture:
            state = load(files(spec.files[checkpoints.WEIGHTS_FILE]))
            body = checkpoints.load_torchvision(options.architecture, state, spec.source)
        else:
            body = checkpoints.stored_transformer(spec, files)
    except BadInput as error:
        if spec.kind == "siglip":  # thali chose this checkpoint, so the download is at fault
            raise SetupError(f"{error} ({OFFLINE_HINT})") from error
        raise
    backbone, photos = Backbone(body, options).eval(), _sample_photos(options.side)
    if spec.kind == "siglip":  # known to work in float16 and as a CUDA graph
        return Network(backbone, photos[-1], replayable=True)
    batches = photos[:3]
    if backbone.merge:
        checkpoints.load_strictly(backbone.merge, load(files(spec.files[MERGE_FILE])), spec.source)
        fields = np.eye(len(batches), backbone.merge.project.in_features, dtype=np.float32)
        batches = [(*batch, row[None]) for batch, row in zip(batches, fields, strict=True)]
    return Network(backbone, batches[0], check_batches=batches[1:])


def build_siglip_int8(spec: EncoderSpec, files: FileSource) -> Network:
    import torch

    from thali.encoders.image.backbone import Backbone
    from thali.encoders.image.siglip_int8 import Int8Tower

    options, network = ImageOptions.model_validate(spec.options), build_image_network(spec, files)
    float32, photos = cast(Backbone, network.module), _sample_photos(options.side)
    # The accuracy check gets the last two photos, so calibration must not see them.
    calibration = torch.tensor(np.concatenate([pixels for (pixels,) in photos[:-2]]))
    int8 = Backbone(Int8Tower(float32.body, lambda: float32(calibration)), options)
    return replace(network, module=int8, check_batches=photos[-2:], reference=float32)


BUILDERS: dict[str, tuple[Builder, Builder | None]] = {
    "siglip": (build_image_network, build_siglip_int8),
    # No int8: a user's photos may be unlike the samples that would calibrate and check it.
    "backbone": (build_image_network, None),
}
"""For each `kind` of spec, its float32 builder and its int8 builder, if it has one."""


def _sample_photos(side: int) -> list[Batch]:
    """The file is a strip of squares, from the contributors to Anduin2017/HowToCook (Unlicense)."""
    with Image.open(Path(__file__).with_name("sample_photos.jpg")) as strip:
        count = strip.width // strip.height
        pixels = np.asarray(strip.resize((count * side, side)))
    photos = [photo.copy() for photo in np.split(pixels, count, axis=1)]
    # Give some of them plain margins, as screenshots and cut-outs have.
    for photo, shade in zip(photos[::3], (255, 0, 255), strict=False):
        margin = side // 5
        photo[:margin] = photo[-margin:] = photo[:, :margin] = photo[:, -margin:] = shade
    return [(photo[np.newaxis],) for photo in photos]
