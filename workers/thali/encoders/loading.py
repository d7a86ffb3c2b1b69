"""From a spec to a working encoder. Only that encoder's libraries are imported."""

from thali.encoders.devices import Device
from thali.evidence import Encoder, FileSource
from thali_schema.models import EncoderSpec
from thali_schema.words import Modality


def load_encoder(spec: EncoderSpec, device: Device, files: FileSource) -> Encoder:
    if spec.kind == "pair":
        from thali.encoders.pair import PairEncoder

        return PairEncoder(spec, files, lambda member: load_encoder(member, device, files))
    if spec.modality is Modality.IMAGE:
        from thali.encoders.image import ImageEncoder

        return ImageEncoder(spec, device, files)
    if spec.modality is Modality.TEXT:
        from thali.encoders.text import TextEncoder

        return TextEncoder(spec, device, files)
    from thali.encoders.metadata import MetadataEncoder

    return MetadataEncoder(spec, device, files)
