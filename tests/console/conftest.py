import re
from uuid import uuid4

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from tests.support.programs import find
from thali.server.app import build_app
from thali.server.service import Service
from thali.store import keys
from thali.store.scope import Scope
from thali_schema.words import Role


class Visitor(TestClient):
    """A browser with no scripts, at an API process of its own over the rig's database."""

    def __init__(self, rig):
        super().__init__(build_app(Service(rig.store, rig.wake)))

    def submit(self, page, action=None, **fields):
        """Post as a form on that page would."""
        hidden = re.findall(r'type="hidden"[^>]* name="(\w+)" value="([^"]*)"', self.get(page).text)
        return self.post(page, data=dict(hidden) | {"action": action} | fields)

    def queue(self, query=""):
        """The IDs on show, by band."""
        sections = self.get(f"/?{query}").raise_for_status().text.split('<section id="')[1:]
        card = re.compile(r'class="card" href="/complaints/([^"]+)"')
        return {section.partition('"')[0]: card.findall(section) for section in sections}


@pytest.fixture
def visitor(rig):
    """Signs in with a new key, or with the role None stays a stranger."""

    def arrive(role="review", state=None, district=None):
        browser = Visitor(rig)
        if role:
            with rig.store.write() as connection:
                caller = keys.Caller(role, Role(role), Scope(state, district))
                browser.key = keys.create(connection, caller)
            browser.submit("/sign-in", key=browser.key)
        return browser

    return arrive


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def district():
    return f"District {uuid4().hex[:6]}"
