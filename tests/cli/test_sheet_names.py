import json

from click.testing import CliRunner

from tests.support.workbooks import workbook
from thali.cli.remote import import_file


def test_import_names_each_rows_sheet_and_takes_only_real_districts_from_them(tmp_path):
    headers = ["Ticket No", "Complaint"]
    (tmp_path / "a.xlsx").write_bytes(
        workbook(Saran=[headers, ["a", "Late"]], Walkins=[headers, ["b", "Cold"], ["Total"]])
    )
    done = CliRunner().invoke(import_file, [str(tmp_path / "a.xlsx"), "--show-rows"])
    rows = map(json.loads, done.stdout.splitlines())
    assert [row["metadata"] for row in rows] == [{"district": "Saran"}, {}]
    assert "sheet 'Walkins', line 3: refused: it is a row of totals" in done.stderr
