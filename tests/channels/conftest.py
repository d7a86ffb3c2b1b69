import pytest

from tests.support.channels import open_line


@pytest.fixture
def line(tmp_path, database_url):
    with open_line(tmp_path, database_url) as line:
        yield line
