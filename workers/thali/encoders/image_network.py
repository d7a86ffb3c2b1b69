"""Builds a user's own image network from its spec."""

from thali.encoders.image_options import ImageOptions
from thali.encoders.network import Batch, Network
from thali.encoders.sample_photos import sample_photos
from thali.evidence import FileSource
from thali_schema.models import EncoderSpec

MERGE_FILE = "merge.safetensors"


def build_image_network(spec: EncoderSpec, files: FileSource) -> Network:
    import numpy as np
    from safetensors.torch import load

    from thali.encoders import checkpoints
    from thali.encoders.backbone import Backbone

    options = ImageOptions.model_validate(spec.options)
    if options.architecture:
        state = load(files(spec.files[checkpoints.WEIGHTS_FILE]))
        body = checkpoints.load_torchvision(options.architecture, state, spec.source)
    else:
        body = checkpoints.stored_transformer(spec, files)
    backbone = Backbone(body, options)
    trial: Batch = (np.concatenate([photo for (photo,) in sample_photos(options.side)[:4]]),)
    if backbone.merge:
        checkpoints.load_strictly(backbone.merge, load(files(spec.files[MERGE_FILE])), spec.source)
        trial += (np.eye(4, backbone.merge.project.in_features, dtype=np.float32),)
    # No samples, so no int8: nothing says that a user's photos resemble those that ship.
    return Network(backbone.eval(), tuple(array[:2] for array in trial), trial=trial)
