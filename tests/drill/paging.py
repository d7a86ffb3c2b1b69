"""Two alert rules, each with a receiver of its own, and the count of what reached them."""

import json
import re
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import ThreadingHTTPServer

import httpx
from standardwebhooks import Webhook, WebhookVerificationError

from tests.drill.traffic import SAID
from tests.support.alerts import Receiver
from tests.support.commands import eventually
from tests.support.rig import OFFICER
from thali.server.alerts import rules

AT_ONCE, ESCALATION = "at once", "escalation"
_DELAYS = {AT_ONCE: 0, ESCALATION: 1}
_WORDS = {word for text in SAID for word in text.lower().split() if len(word) > 3}
_PATIENCE_SECONDS = 60


class Pager(Receiver):
    secret = None

    @contextmanager
    def down(self):
        old = self._server
        self.__exit__()
        try:
            yield
        finally:
            self._server = ThreadingHTTPServer(old.server_address, old.RequestHandlerClass)
            self._server.handle_error = old.handle_error
            self.__enter__()

    @contextmanager
    def hanging(self):
        """It accepts none of the calls that it holds, so each must come again."""
        usual, self.status = self.status, 503
        self.awake.clear()
        try:
            yield
        finally:
            self.status = usual
            self.awake.set()

    def heard(self, subject):
        """The IDs of the critical complaints, or incidents, that it has accepted, newest first."""
        data = (event["data"] for event in reversed(self.events()))
        ids = (each.get(f"{subject}_id") for each in data if each["level"] == "critical")
        return filter(None, ids)


class Paging:
    """Nobody acknowledges anything, so every critical complaint escalates too."""

    def __init__(self, site):
        self.pagers, self.flaws = {}, set()
        self._site, self._held = site, ExitStack()
        self._inspected = defaultdict(int)
        self._ids = {}

    def __enter__(self):
        with closing(self._site.store()) as store:
            for name, delay in _DELAYS.items():
                pager = self.pagers[name] = self._held.enter_context(Pager())
                wanted = rules.Wanted(name, pager.url, after_seconds=delay)
                pager.secret = rules.add(store, OFFICER, wanted)[0].secret
        self._api = self._held.enter_context(self._site.http())
        return self

    def __exit__(self, *_):
        self._held.close()

    def missed(self, rule, ids, seconds=_PATIENCE_SECONDS):
        """Waits for these complaints' alerts, and gives those for which none comes."""
        left = set(ids)

        def all_came():
            left.difference_update(self.pagers[rule].heard("complaint"))
            with suppress(httpx.HTTPError):  # the API or its database may be starting
                left.difference_update(self._grouped(rule, left))
            return not left

        with suppress(TimeoutError):
            eventually(all_came, seconds, pause=0.1)
        return left

    def _grouped(self, rule, ids):
        """Their trails' word is not enough: the receiver must have accepted their incident."""
        claimed = {each for each in ids if (rule, "alert_grouped") in self._trail(each)}
        unproven = set(claimed)
        for incident in self.pagers[rule].heard("incident"):
            if unproven:
                unproven -= set(self._get(f"/v1/incidents/{incident}")["complaint_ids"])
        return claimed - unproven

    def _trail(self, complaint_id):
        entries = self._get(f"/v1/complaints/{complaint_id}/actions")["actions"]
        return {(each["detail"], each["action"]) for each in entries}

    def _get(self, path):
        return self._api.get(path).raise_for_status().json()

    def inspect(self):
        """Adds the new calls' flaws. Call it often: a signature is good for five minutes."""
        for rule, pager in self.pagers.items():
            for call in pager.calls[self._inspected[rule] :]:
                self._inspected[rule] += 1
                self.flaws.update(self._flaws_of(rule, call))

    def _flaws_of(self, rule, call):
        try:
            Webhook(self.pagers[rule].secret).verify(call.body, call.headers)
        except WebhookVerificationError:
            yield "a signature is wrong"
        event, own_id = json.loads(call.body), call.headers["webhook-id"]
        news = rule, event["data"]["url"], event["data"]["level"]
        if self._ids.setdefault(news, own_id) != own_id:
            yield "a repeat has another ID"
        if self._ids.setdefault(own_id, news) != news:
            yield "two alerts have one ID"
        if _WORDS & set(re.split(r'[\s",.]+', json.dumps(event, ensure_ascii=False).lower())):
            yield "an alert has a complaint's words"
