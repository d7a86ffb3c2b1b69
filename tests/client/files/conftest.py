import pytest

from thali_client.files import ReadOptions, Sheet


@pytest.fixture
def sheet(tmp_path):
    """Opens the given content as a file."""

    def opened(content, name="complaints.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Sheet(path, ReadOptions(**options))

    return opened
