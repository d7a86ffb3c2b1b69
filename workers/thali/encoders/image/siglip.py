"""Builds the vision tower of a SigLIP checkpoint."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from thali.domain.errors import BadInput, SetupError
from thali.domain.evidence import FileSource
from thali.encoders.image.options import ImageOptions
from thali.encoders.image.sample_photos import sample_photos
from thali.encoders.runtime.downloads import OFFLINE_CURE
from thali.encoders.runtime.network import Network
from thali_schema.models import EncoderSpec

if TYPE_CHECKING:
    from thali.encoders.image.backbone import Backbone

_TRIALS = 2  # the last sample photos, which calibration does not see


def build_siglip(spec: EncoderSpec, files: FileSource) -> Network:
    from thali.encoders.checkpoints import stored_transformer
    from thali.encoders.image.backbone import Backbone

    options = ImageOptions.model_validate(spec.options)
    try:
        tower = Backbone(stored_transformer(spec, files), options)
    except BadInput as error:  # the checkpoint is thali's choice, so the hub is at fault
        raise SetupError(f"{error} ({OFFLINE_CURE})") from error
    return Network(tower.eval(), sample_photos(options.side)[-1], replayable=True)


def build_siglip_int8(spec: EncoderSpec, files: FileSource) -> Network:
    import torch

    from thali.encoders.image.siglip_int8 import Int8Tower

    plain = build_siglip(spec, files)
    photos = sample_photos(ImageOptions.model_validate(spec.options).side)
    calibration = np.concatenate([pixels for (pixels,) in photos[:-_TRIALS]])
    tower = Int8Tower(cast("Backbone", plain.module), torch.tensor(calibration))
    return replace(plain, module=tower, trials=photos[-_TRIALS:], original=plain.module)
