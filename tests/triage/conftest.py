import pytest

from thali.pipeline import verdicts


@pytest.fixture
def scripted_days(monkeypatch):
    """The scripted model's "no_meals 4" is no wording that fusion could count days in."""
    monkeypatch.setattr(verdicts, "with_days_counted", lambda violations, *_: list(violations))
