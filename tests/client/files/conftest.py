import pytest

from tests.support.workbooks import workbook
from thali_client.files import ReadOptions, Sheet


@pytest.fixture
def sheet(tmp_path):
    """Opens the given content as a file."""

    def opened(content, name="complaints.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Sheet(path, ReadOptions(**options))

    return opened


@pytest.fixture
def book(sheet):
    """Opens the given sheets as an XLSX workbook."""

    def opened(options=None, **sheets):
        return sheet(workbook(**sheets), "complaints.xlsx", **(options or {}))

    return opened
