import pytest

from tests.support.commands import ROOT
from thali.domain.errors import SetupError
from thali.settings import IN_PROCESS_BROKER, Settings, sqlite_url


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("LEASE_SECONDS", "0", "must be a number above 0, not '0'"),
        ("RETENTION_DAYS", "nan", "must be a number above 0, not 'nan'"),
        ("MAX_BACKLOG", "1,000", "must be a number above 0, not '1,000'"),
        ("THREADS", "1.5", "must be a whole number above 0, not '1.5'"),
        ("CACHE", "~no-one/x", "is '~no-one/x': it starts with the home of an unknown user"),
        ("LOG_FORMAT", "xml", "is 'xml': use 'text' or 'json'"),
        ("BROKER_URL", "amqp://me:secret@host", "must start with redis:// or rediss://"),
    ],
)
def test_a_wrong_setting_is_named_with_its_cause(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"THALI_{name}", value)
    with pytest.raises(SetupError) as refusal:
        Settings.from_environment()
    assert str(refusal.value) == f"THALI_{name} {cause}"
    assert refusal.value.__context__ is None  # pydantic's error would quote a password


def test_empty_variables_are_unset_and_a_level_has_any_case(monkeypatch, tmp_path):
    for name in Settings.model_fields:
        monkeypatch.setenv(f"THALI_{name.upper()}", "")
    monkeypatch.setenv("THALI_HOME", str(tmp_path))
    assert Settings.from_environment().model_dump() == Settings.isolated(tmp_path).model_dump()
    monkeypatch.setenv("THALI_LOG_LEVEL", "DEBUG")
    assert Settings.from_environment().log_level == "debug"


@pytest.mark.parametrize("variable", ["thali_retention_days", "retention_days", "RETENTION_DAYS"])
def test_only_the_exact_name_turns_erasure_on(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert Settings.from_environment().retention_days is None
    monkeypatch.setenv("THALI_RETENTION_DAYS", "2")
    assert Settings.from_environment().retention_days == 2


def test_isolated_settings_reach_none_of_the_operators_servers(monkeypatch, tmp_path):
    monkeypatch.setenv("THALI_DATABASE_URL", "postgresql://me:secret@host/thali")
    monkeypatch.setenv("THALI_BROKER_URL", "redis://:secret@host")
    monkeypatch.setenv("THALI_PHOTO_STORE", "s3://bucket")
    monkeypatch.setenv("THALI_API_KEY", "secret")
    own = Settings.isolated(tmp_path)
    assert (own.database_url, own.broker_url) == (sqlite_url(tmp_path), IN_PROCESS_BROKER)
    assert own.photo_store == "database"
    assert "secret" not in repr(Settings.from_environment())


def test_every_setting_is_documented():
    docs = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert [name for name in Settings.model_fields if f"THALI_{name.upper()}" not in docs] == []
