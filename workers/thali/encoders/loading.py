"""From a spec to a working encoder. Only that encoder's libraries are imported."""

from pkgutil import resolve_name

from thali.domain.evidence import Encoder, FileSource
from thali.domain.modalities import KINDS
from thali.encoders.runtime.devices import Device
from thali_schema.models import EncoderSpec


def load_encoder(spec: EncoderSpec, device: Device, files: FileSource) -> Encoder:
    if spec.kind == "pair":
        from thali.encoders.pair import PairEncoder

        return PairEncoder(spec, files, lambda member: load_encoder(member, device, files))
    encoder: Encoder = resolve_name(KINDS[spec.modality].encoder)(spec, device, files)
    return encoder
