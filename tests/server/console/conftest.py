import pytest
from playwright.sync_api import sync_playwright

from tests.support.programs import find


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"))
        yield browser
        browser.close()
