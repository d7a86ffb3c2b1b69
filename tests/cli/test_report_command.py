import json
from uuid import uuid4

import openpyxl
import pytest
from click.testing import CliRunner

from tests.support.commands import free_port
from tests.support.month import MONTH, fill_month
from tests.support.rig import open_rig
from thali.cli.main import main
from thali.settings import sqlite_url
from thali_client import Client


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In a home whose server has stopped."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "server-url").write_text(f"http://127.0.0.1:{free_port()}")
    (tmp_path / "api-key").write_text("key")
    unset = dict.fromkeys(("THALI_URL", "THALI_API_KEY", "THALI_DATABASE_URL"))

    def run(*options, **env):
        env = unset | {"THALI_HOME": str(tmp_path)} | env
        return CliRunner().invoke(main, ["report", *options], env=env, catch_exceptions=False)

    return run


def test_it_reads_a_named_database_and_takes_the_format_from_the_ending(run, rig, database_url):
    fill_month(rig)
    chosen = "--month", MONTH, "--district", "Saran"
    shown = run(*chosen, THALI_DATABASE_URL=database_url).stdout
    assert shown.startswith("Monthly report · Jun 2026 · Saran, Bihar\n") and "Mashrakh" in shown
    assert run(*chosen, "--out", "june.XLSX", THALI_DATABASE_URL=database_url).exit_code == 0
    assert list(openpyxl.load_workbook("june.XLSX").active.values)[-1][:2] == ("Total", 7)


def test_it_reads_the_home_of_a_stopped_server_but_passes_over_no_named_key(run, tmp_path):
    assert "thali serve" in run().stderr and not (tmp_path / "thali.db").exists()
    with open_rig(tmp_path, sqlite_url(tmp_path)) as rig:
        rig.send("a", text="thin dal", reported_at=f"{MONTH}-02")
    assert json.loads(run("--month", MONTH, "--format", "json").stdout)["total"]["complaints"] == 1
    (tmp_path / "kept.csv").write_text("last month's")
    assert run("--out", "kept.csv", THALI_API_KEY="a district's").exit_code == 2
    assert (tmp_path / "kept.csv").read_text() == "last month's"


def test_through_a_server_it_and_the_client_get_the_keys_place(run, service):
    district = f"Zone {uuid4().hex[:6]}"
    key = service.new_key(district, "review", "Bihar", district)
    with Client(service.url, key) as client:
        client.submit(text="thin dal", reported_at=f"{MONTH}-02")
        assert client.report(MONTH).total.complaints == 1
        assert client.report_file(MONTH)[:2] == b"PK"
    told = run("--month", MONTH, "--format", "json", THALI_URL=service.url, THALI_API_KEY=key)
    assert json.loads(told.stdout)["district"] == district


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        (["--month", "December"], "like 2026-12"),
        (["--out", "report.pdf"], "print the console's page"),
        (["--out", "report.xlsx", "--format", "csv"], "does not fit"),
        (["--out", "nowhere/report.csv"], "does not exist"),
    ],
)
def test_a_bad_option_is_named_with_its_cure(run, options, cure):
    refused = run(*options)
    assert refused.exit_code == 2 and cure in refused.stderr
