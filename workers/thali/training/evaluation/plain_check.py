"""Runs two models on the bundled plain cases."""

from collections.abc import Sequence

from thali.domain.evidence import FileSource
from thali.encoders.runtime.devices import Device
from thali.fusion.loading import load_scorer
from thali.registry.plain_cases import PlainCase, plain_cases
from thali.training.data.embedding import CachingEmbedder
from thali.training.data.examples import Example
from thali.training.evaluation.evaluate import predict
from thali.training.evaluation.metrics import level_of
from thali_schema.models import ModelSpec
from thali_schema.words import Severity


def newly_failed(
    old: ModelSpec, new: ModelSpec, files: FileSource, device: Device
) -> dict[str, Severity | None]:
    """The cases that only the new model gets wrong, with the level that it gives each."""
    cases = plain_cases()
    failed = _failed(new, cases, files, device)
    excused = _failed(old, [c for c in cases if c.name in failed], files, device) if failed else {}
    return {name: level for name, level in failed.items() if name not in excused}


def _failed(
    spec: ModelSpec, cases: Sequence[PlainCase], files: FileSource, device: Device
) -> dict[str, Severity | None]:
    embedded = CachingEmbedder(spec.encoders, files, device).embed(case.content for case in cases)
    found = predict(load_scorer(spec, files), [Example("", each, None) for each in embedded])
    given = zip(cases, map(level_of, found.ranks), found.review.tolist(), strict=True)
    return {case.name: level for case, level, review in given if not case.accepts(level, review)}
