"""A visitor to the console, for tests that need no real browser."""

import html
import re

from fastapi.testclient import TestClient

from tests.support.forms import hidden_in
from thali.server.app import build_app
from thali.server.service import Service
from thali.store import keys
from thali.store.scope import Scope
from thali_schema.words import Role


def words_in(markup, element_id=None):
    """What a reader sees of some markup, or of its element with this ID."""
    if element_id:
        start = re.search(rf'<(\w+) id="{element_id}"', markup)
        markup, depth = markup[start.start() :], 0
        for tag in re.finditer(rf"<(/?){start[1]}\b", markup):
            if (depth := depth + (-1 if tag[1] else 1)) == 0:
                markup = markup[: tag.start()]
                break
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


class Visitor(TestClient):
    """A browser with no scripts, at an API process of its own over the rig's database."""

    def __init__(self, rig):
        super().__init__(build_app(Service(rig.store, rig.wake)))
        self.rig = rig

    def sign_in(self, role="review", state=None, district=None, block=None):
        with self.rig.store.write() as connection:
            self.key = keys.create(
                connection, keys.Caller(role, Role(role), Scope(state, district, block))
            )
        self.submit("/sign-in", key=self.key)
        return self

    def submit(self, page, action=None, **fields):
        """Post as a form on that page would."""
        return self.post(page, data=hidden_in(self.get(page)) | {"action": action} | fields)

    def api(self, path, body=None, method="POST", **query):
        """Call `/v1` with the key that it signed in with."""
        headers = {"Authorization": f"Bearer {self.key}"}
        method = "GET" if body is None else method
        return self.request(method, f"/v1{path}", json=body, params=query, headers=headers)

    def queue(self, query=""):
        """The IDs on show, by band."""
        sections = self.get(f"/?{query}").raise_for_status().text.split('<section id="')[1:]
        card = re.compile(r'class="card" href="/complaints/([^"]+)"')
        return {section.partition('"')[0]: card.findall(section) for section in sections}
