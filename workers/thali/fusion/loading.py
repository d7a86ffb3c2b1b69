"""From a spec to a working scorer. Only that scorer's libraries are imported."""

from thali.domain.errors import SetupError
from thali.domain.evidence import FileSource, Scorer
from thali_schema.models import ModelSpec


def load_scorer(spec: ModelSpec, files: FileSource) -> Scorer:
    if spec.kind == "default":
        from thali.fusion.default.scorer import DefaultScorer

        return DefaultScorer(spec, files)
    if spec.kind == "trained":
        from thali.fusion.trained.scorer import TrainedScorer

        return TrainedScorer(spec, files)
    raise SetupError(f"model '{spec.name}' is of kind '{spec.kind}', which needs a newer thali")
