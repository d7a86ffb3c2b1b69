"""From a spec to a working scorer. Only that scorer's libraries are imported."""

from thali.errors import SetupError
from thali.evidence import FileSource, Scorer
from thali_schema.models import ModelSpec


def load_scorer(spec: ModelSpec, files: FileSource) -> Scorer:
    if spec.kind == "default":
        from thali.fusion.default import DefaultScorer

        return DefaultScorer(spec, files)
    if spec.kind == "trained":
        from thali.fusion.trained import TrainedScorer

        return TrainedScorer(spec, files)
    raise SetupError(f"model '{spec.name}' is of kind '{spec.kind}', which needs a newer thali")
