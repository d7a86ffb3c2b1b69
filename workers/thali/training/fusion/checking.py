"""Tries a model from elsewhere before the registry takes it, as models cannot be removed."""

from safetensors import SafetensorError
from safetensors.numpy import load

from thali.domain.errors import BadInput
from thali.domain.evidence import Content, Evidence, FileSource
from thali.fusion.loading import load_scorer
from thali.training.evaluation.comparison import HELD_OUT_FILE
from thali.training.fusion.features import field_encoder
from thali.training.fusion.report import REPORT_FILE, Findings
from thali_schema.models import ModelSpec
from thali_schema.words import Modality


def check_model(spec: ModelSpec, files: FileSource) -> None:
    """Loads no photo or text encoder, which would mean a download."""
    if {m for m, encoder in spec.encoders.items() if encoder.modality is m} != set(Modality):
        raise BadInput(f"model '{spec.name}' does not name one encoder for each modality")
    content = Content(metadata={"children_ill": 1})
    try:
        [fields] = field_encoder(spec.encoders[Modality.METADATA]).encode([content])
        load_scorer(spec, files).score([Evidence({Modality.METADATA: fields}, content)])
        if spec.kind == "trained":
            Findings.model_validate_json(files(spec.files[REPORT_FILE]))
            load(files(spec.files[HELD_OUT_FILE]))
    except (SafetensorError, LookupError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise BadInput(f"model '{spec.name}' cannot be loaded: {cause}") from error
