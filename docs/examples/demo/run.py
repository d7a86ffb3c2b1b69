"""`make demo`: a sample month and its report, then an outbreak as it happens.

It uses only thali's commands and its client, in a home that is deleted afterwards.
"""

import argparse
import csv
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from thali_client import Client
from thali_client.errors import ClientError
from thali_client.spreadsheets import printable
from thali_schema.results import Result

HERE = Path(__file__).parent
THALI = str(Path(sys.executable).with_name("thali"))
SETTINGS_KEPT = ("THALI_CACHE", "THALI_DEVICE", "THALI_PRECISION", "THALI_THREADS")
SCORING_SECONDS = 3600  # the first run downloads the models
ALERT_SECONDS = 60
CONVERSATION = ("namaste sir", "aaj sabzi se badbu aa rahi thi", "ab 12 bachche ulti kar rahe hain")
HER_SCHOOL = {"school_name": "प्राथमिक विद्यालय अमवारी", "district": "छपरा"}
FROM_OTHER_SCHOOLS = {
    "S-12": "दोपहर के खाने के बाद बच्चों के पेट में तेज़ दर्द है, दो बेहोश हो गए।",
    "S-13": "Five pupils felt dizzy after lunch and were taken to the health centre.",
}


def say(text: str) -> None:
    print(f"{text}\n", end="", flush=True)  # in one piece, since alerts come on another thread


def heading(text: str) -> None:
    say(f"\n=== {text}\n")


def thali(*arguments: str) -> str:
    done = subprocess.run([THALI, *arguments], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"'thali {arguments[0]}' failed:\n{done.stderr}")
    return done.stdout.strip()


def use_home(home: Path) -> None:
    """No setting may lead the sample into a real installation, or an alert to a proxy."""
    for name in list(os.environ):
        if name.startswith("THALI_") and name not in SETTINGS_KEPT:
            del os.environ[name]
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    os.environ.update(THALI_HOME=str(home), THALI_LOG_FORMAT="text", THALI_LOG_LEVEL="warning")
    os.environ["no_proxy"] = f"127.0.0.1,{direct}"


@contextmanager
def serving(home: Path, port: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([THALI, "serve", "--port", port]) as server:
        try:
            while not (home / "server-url").exists():
                if server.poll() is not None:
                    sys.exit("The server did not start. For another port: make demo PORT=8001")
                time.sleep(0.1)
            yield server
        finally:
            server.terminate()


class Receiver(HTTPServer):
    """Stands for another system, which a rule tells of critical cases."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), AlertPrinter)
        address = f"http://127.0.0.1:{self.server_port}/"
        self.webhook = Webhook(thali("alerts", "add", "demo", address))
        self.heard: set[str] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_for(self, kind: str) -> None:
        deadline = time.monotonic() + ALERT_SECONDS
        while kind not in self.heard:
            if time.monotonic() > deadline:
                sys.exit(f"No alert of the type {kind} came in {ALERT_SECONDS} s.")
            time.sleep(0.05)


class AlertPrinter(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            alert = self.server.webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        data = alert["data"]
        say(f"  ALERT {alert['type']}, signature checked: {subject_of(data)}")
        say(f"        {data['url']}")
        self.server.heard.add(alert["type"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        """The alert is printed instead."""


def subject_of(data: dict[str, Any]) -> str:
    if "place" not in data:
        return "a test of the rule"
    school = printable(data["place"]["school_name"] or "no school named")
    return f"{data['level'] or 'not scored yet'}, {school}"


def complaint_of(row: dict[str, str], month: str) -> dict[str, Any]:
    day = f"{month}-{row['day']:0>2}"
    return {
        "text": row["text"],
        "photos": [HERE.parent / "photos" / row["photo"]] if row["photo"] else [],
        "metadata": {"school_id": row["school_id"], "meal_date": day},
        "reported_at": f"{day}T13:30:00+05:30",
    }


def load_last_month(client: Client) -> None:
    """The column `case` says what officers did: nothing, `acknowledged`, or an outcome."""
    with (HERE / "month.csv").open(encoding="utf-8", newline="") as file:
        rows = {f"sample-{n}": row for n, row in enumerate(csv.DictReader(file), 1)}
    heading(f"Last month: {len(rows)} model-written complaints from made-up schools")
    say("Scoring them. The first run downloads and prepares the models, which takes minutes.")
    month = client.report("last").month
    for name, row in rows.items():
        client.submit(id=name, **complaint_of(row, month))
    for name in rows:
        client.wait(name, timeout=SCORING_SECONDS)
    for name, row in rows.items():
        seen = client.get(name).case.version
        if row["case"] == "acknowledged":
            client.act(name, "acknowledge", seen=seen)
        elif row["case"]:
            client.act(name, "close", seen=seen, note="Part of the sample.", outcome=row["case"])
    say(f"\n$ thali report --month {month}\n{thali('report', '--month', month)}")
    say("\nTimes run from arrival, so in this sample they are seconds, and nothing is overdue.")


def verdict(result: Result) -> str:
    named = ", ".join(dict.fromkeys(each.category for each in result.violations))
    return ": ".join(filter(None, (result.severity or "nothing to score yet", named)))


def converse(client: Client, receiver: Receiver) -> None:
    heading("Today: a parent writes three messages, which make one complaint")
    for message in CONVERSATION:
        say(f"> {message}")
        client.submit(id="chat-1", messages=[message], metadata=HER_SCHOOL)
        say(f"  {verdict(client.wait('chat-1'))}")
    receiver.wait_for("complaint.raised")


def spread(client: Client, receiver: Receiver) -> None:
    heading("Two more schools report, and the school list puts all three on one kitchen")
    for school, text in FROM_OTHER_SCHOOLS.items():
        say(f"> {text}")
        name = f"today-{school}"
        client.submit(id=name, text=text, metadata={"school_id": school})
        say(f"  {verdict(client.wait(name))}")
    receiver.wait_for("incident.raised")
    outbreak = next(each for each in client.incidents() if "chat-1" in each.complaint_ids)
    say(f"\nAn outbreak on kitchen {outbreak.kitchen_id}, with {outbreak.reports} reports:")
    for each in outbreak.schools:
        state = "reported" if each.reported else "has not reported, but eats the same food"
        say(f"  {each.name}, {each.block}: {state}")


def invite(url: str) -> None:
    heading("Your turn")
    say(f"Sign in to the console:  {thali('link', '--minutes', '1440')}")
    say(f"Then the report's page:  {url}/report")
    say("\nClose a critical case or file a new one there, and its alert is printed here.")
    say("Ctrl-C ends the demo and deletes its data.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", default="8000")
    port = parser.parse_args().port
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="thali-demo-") as folder:
        home = Path(folder)
        use_home(home)
        with serving(home, port) as server, Client() as client:
            thali("schools", "import", str(HERE / "schools.csv"))
            load_last_month(client)
            with Receiver() as receiver:
                converse(client, receiver)
                spread(client, receiver)
                invite((home / "server-url").read_text())
                sys.exit(server.wait())


if __name__ == "__main__":
    try:
        main()
    except ClientError as error:
        sys.exit(f"The demo stopped: {error}")
