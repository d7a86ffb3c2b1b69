"""Alerts through the commands and a running service, on Postgres and Redis."""

import re

import pytest
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook

from tests.support.alerts import CONSOLE, Mailbox, Receiver
from tests.support.commands import eventually, thali
from tests.support.services import Cluster

pytestmark = pytest.mark.system

ILL = {"text": "Twenty children are vomiting", "metadata": {"district": "Saran"}}
PASSWORD, WRONG_PASSWORD, TOKEN = "right-4f1c9a", "wrong-7be203", "token-d58e66"


class LockedMailbox(Mailbox):
    def __init__(self):
        super().__init__()
        self._server.SMTP_kwargs |= {"authenticator": self._admit, "auth_require_tls": False}

    @staticmethod
    def _admit(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    def url_with(self, password):
        return self.url.replace("://", f"://thali:{password}@")


@pytest.fixture
def cluster(tmp_path, postgres, redis):
    env = {"THALI_PUBLIC_URL": CONSOLE, "THALI_LOG_LEVEL": "debug"}
    with Cluster(tmp_path, postgres.new_database(), redis.new_database(), env) as cluster:
        yield cluster.start(["text", "metadata", "fusion"])


def test_a_critical_is_signed_and_sent_and_escalates_only_if_ignored_and_no_secret_shows(cluster):
    shown = []

    def alerts(*args, code=0, **options):
        run = thali("alerts", *args, env=cluster.env, **options)
        assert run.returncode == code, run.stderr
        shown.append(run.stderr if args[0] == "add" else run.stdout + run.stderr)
        return run.stdout

    with Receiver() as receiver, LockedMailbox() as mailbox, cluster.http() as api:
        printed = alerts("add", "desk", f"{receiver.url}/{TOKEN}")
        assert re.fullmatch(r"whsec_\S+\n", printed)
        secret = printed.strip()
        escalation = "--district", "Saran", "--after", 4
        assert alerts("add", "dm", "-", *escalation, input=mailbox.url_with(PASSWORD)) == ""
        assert alerts("add", "mistyped", mailbox.url_with(WRONG_PASSWORD)) == ""

        # Were the first to escalate, it would do so no later than the second.
        api.post("/v1/complaints?wait=120", json={"id": "answered", **ILL}).raise_for_status()
        seen = api.get("/v1/complaints/answered").json()["case"]["version"]
        acknowledge = {"action": "acknowledge", "seen": seen}
        api.post("/v1/complaints/answered/actions", json=acknowledge).raise_for_status()
        api.post("/v1/complaints?wait=120", json={"id": "ignored", **ILL}).raise_for_status()
        alerts("test", "desk")
        alerts("test", "mistyped", code=1)
        eventually(lambda: mailbox.mails and len(receiver.calls) == 3, what="the alerts")

        events = [Webhook(secret).verify(call.body, call.headers) for call in receiver.calls]
        assert sorted((event["type"], event["data"]["url"]) for event in events) == [
            ("alert.test", f"{CONSOLE}/"),
            ("complaint.raised", f"{CONSOLE}/complaints/answered"),
            ("complaint.raised", f"{CONSOLE}/complaints/ignored"),
        ]
        rows = alerts("list").splitlines()[1:]
        assert [row.split()[0] for row in rows] == ["desk", "dm", "mistyped"]
        shown.extend(api.get(path).text for path in ("/v1/status", "/metrics"))
        assert "'mistyped' cannot deliver" in shown[-2]
        alerts("remove", "mistyped")
        assert "mistyped" not in api.get("/v1/status").text

        [mail] = mailbox.mails
        assert mail.subject.startswith("Not acknowledged")
        assert re.findall(r"http\S+", mail.text) == [f"{CONSOLE}/complaints/ignored"]
        assert "vomiting" not in mail.subject + mail.text

    assert "an alert waits" in cluster.api.output
    everything = "".join(shown + [process.output for process in cluster.processes])
    for hidden in (PASSWORD, WRONG_PASSWORD, TOKEN, secret.removeprefix("whsec_")):
        assert hidden not in everything
