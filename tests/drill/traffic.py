"""A sender and a poller that never stop, and the count of what passed between them."""

import base64
import itertools
import threading
import time
from collections import defaultdict
from dataclasses import dataclass

import httpx

from tests.support.rig import jpeg

_TEXTS = ("The dal was watery", "खाने में कीड़ा मिला", "Lunch came late", "Two children vomited")
_MESSAGE = "Please look into it"
ILL = "Twenty children are vomiting"
SAID = (*_TEXTS, _MESSAGE, ILL)


def complaint(n, photo=None):
    photo = photo or jpeg((n % 256, n // 256 % 256, 90), (320, 240))
    # Reports of vomiting come three to a school, and so make outbreaks.
    outbreak = {"school_id": f"S{n // 12}", "children_ill": n % 12} if n % 4 == 3 else {}
    return {
        "id": f"c-{n}",
        "text": f"{_TEXTS[n % len(_TEXTS)]} on day {n}",
        "messages": [{"id": "m1", "text": _MESSAGE}] * (n % 2),
        "photos": [base64.b64encode(photo).decode()],
        "metadata": {"district": "Saran", "children_ill": n % 3} | outbreak,
    }


@dataclass
class Count:
    sent: int
    lost: int
    doubled: int
    wrongly_failed: int


class Traffic:
    """Every complaint has all three parts and is sent whole, so it has one complete result."""

    def __init__(self, site, per_second):
        self.acknowledged = []
        self.revisions = defaultdict(list)
        self.completed_at = {}
        self.bad_photos = set()
        self.slowest_reply = 0.0
        self._site = site
        self._pause = 1 / per_second
        self._numbers = itertools.count()
        self._closing = threading.Event()
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._send, self._poll)]

    def __enter__(self):
        self._http = self._site.http()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        for thread in self._threads:
            thread.join(5)

    @property
    def flowing(self):
        return all(thread.is_alive() for thread in self._threads)

    def send(self, photo=None, **more):
        """Until it is acknowledged, as a sender should."""
        body = complaint(next(self._numbers), photo) | more
        while not self._closing.is_set():
            if reply := self._ask("POST", "/v1/complaints", json=body):
                self.slowest_reply = max(self.slowest_reply, reply.elapsed.total_seconds())
                self.acknowledged.append(body["id"])
                break
        return body["id"]

    def critical(self, *, still=False):
        """Of the whole feed, whoever sent them."""
        return {
            complaint_id
            for complaint_id, own in list(self.revisions.items())
            if any(result["severity"] == "critical" for result in (own[-1:] if still else own))
        }

    def count(self, ids):
        revisions = [self.revisions[each] for each in ids]
        return Count(
            sent=len(ids),
            lost=sum(each not in self.completed_at for each in ids),
            doubled=sum(map(_is_doubled, revisions)),
            wrongly_failed=sum(self._has_wrong_states(own[-1]) for own in revisions if own),
        )

    def _has_wrong_states(self, result):
        states = {modality: part["state"] for modality, part in result["modalities"].items()}
        image = "failed" if result["complaint_id"] in self.bad_photos else "done"
        right = {"image": image, "text": "done", "metadata": "done"}
        return result["status"] == "complete" and (states != right or not result["severity"])

    def _ask(self, method, path, **options):
        try:
            reply = self._http.request(method, path, **options)
            if reply.status_code != 503:
                return reply.raise_for_status()  # any other refusal ends the thread, and the drill
        except httpx.TransportError:
            pass
        time.sleep(0.2)
        return None

    def _send(self):
        while not self._closing.wait(self._pause):
            self.send()

    def _poll(self):
        cursor = ""
        while not self._closing.is_set():
            if reply := self._ask("GET", "/v1/results", params={"after": cursor, "wait": 1}):
                page = reply.json()
                for result in page["results"]:
                    self.revisions[result["complaint_id"]].append(result)
                    if result["status"] == "complete":
                        self.completed_at.setdefault(result["complaint_id"], time.monotonic())
                cursor = page["cursor"]


def _is_doubled(revisions):
    """A revision came twice or out of turn, or the same inputs were scored twice."""
    numbers = [result["revision"] for result in revisions]
    complete = sum(result["status"] == "complete" for result in revisions)
    return numbers != list(range(1, len(numbers) + 1)) or complete > 1
