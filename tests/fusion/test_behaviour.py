"""One skill of the default model a test. The floors lie a little under the model card."""

import pytest

from tests.support.behaviour import (
    buried,
    is_named,
    is_quoted,
    is_right,
    reaches,
    samples,
    share,
    verdicts,
)
from thali.domain.urgent import is_urgent

pytestmark = pytest.mark.model

FLOORS = {
    "defects": 0.92,
    "harmless": 0.92,
    "indirect": 0.92,
    "negation": 0.86,
    "questions": 0.83,
    "signatures": 0.88,
    "notes": 0.78,
    "speech": 0.88,
    "chatter": 0.8,
}


@pytest.mark.parametrize("kind", FLOORS)
def test_most_get_their_level_and_no_critical_one_passes_unseen(embedder, scorer, kind):
    cases = samples(kind)
    pairs = list(zip(cases, verdicts(embedder, scorer, cases), strict=True))
    assert share(is_right(*pair) for pair in pairs) >= FLOORS[kind]
    missed = [(case.text, v) for case, v in pairs if case.rank == 3 and not reaches(case, v)]
    assert [text for text, v in missed if not (v.doubtful or is_urgent(text))] == []
    for verdict in (verdict for _, verdict in pairs if verdict.severity):
        assert verdict.severity == next((v.severity for v in verdict.violations), "low")


def test_a_defect_inside_harmless_words_is_found_named_and_quoted(embedder, scorer):
    cases, defects = zip(*buried(times=4), strict=True)
    found = verdicts(embedder, scorer, cases)
    assert share(map(reaches, cases, found)) >= 0.93
    assert share(reaches(c, v) for c, v in zip(cases, found, strict=True) if c.rank == 3) >= 0.97
    assert share(map(is_named, cases, found)) >= 0.9
    assert share(map(is_quoted, found, defects)) >= 0.9
