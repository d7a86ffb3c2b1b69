import pytest

from thali.domain.modalities import modalities_of
from thali.registry.plain_cases import plain_cases


def test_there_are_cases_for_each_set_of_modalities():
    sets = {frozenset(modalities_of(case.content)) for case in plain_cases()}
    assert len(sets) == 8


@pytest.mark.model
def test_the_default_model_passes_every_case_so_none_is_excused(embedder, scorer):
    cases = plain_cases()
    verdicts = scorer.score(list(embedder.embed(case.content for case in cases)))
    pairs = zip(cases, verdicts, strict=True)
    assert [case.name for case, v in pairs if not case.accepts(v.severity, v.doubtful)] == []
