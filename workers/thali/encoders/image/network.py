"""Builds a user's own image network from its spec."""

from thali.domain.evidence import FileSource
from thali.encoders.image.options import ImageOptions
from thali.encoders.image.sample_photos import sample_photos
from thali.encoders.runtime.network import Network
from thali_schema.models import EncoderSpec

MERGE_FILE = "merge.safetensors"


def build_image_network(spec: EncoderSpec, files: FileSource) -> Network:
    import numpy as np
    from safetensors.torch import load

    from thali.encoders import checkpoints
    from thali.encoders.image.backbone import Backbone

    options = ImageOptions.model_validate(spec.options)
    if options.architecture:
        state = load(files(spec.files[checkpoints.WEIGHTS_FILE]))
        body = checkpoints.load_torchvision(options.architecture, state, spec.source)
    else:
        body = checkpoints.stored_transformer(spec, files)
    backbone = Backbone(body, options)
    trials = sample_photos(options.side)[:3]
    if backbone.merge:
        checkpoints.load_strictly(backbone.merge, load(files(spec.files[MERGE_FILE])), spec.source)
        fields = np.eye(len(trials), backbone.merge.project.in_features, dtype=np.float32)
        trials = [(*trial, own[None]) for trial, own in zip(trials, fields, strict=True)]
    return Network(backbone.eval(), trials[0], trials=trials[1:])
