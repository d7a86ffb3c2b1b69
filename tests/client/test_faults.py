import asyncio
import itertools
import pickle
import time

import pytest

from thali_client import AsyncClient, Client, errors
from thali_client.target import find_target
from thali_schema import limits

CREATED = {"id": "a", "outcome": "created"}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Records the pauses between attempts, and skips them."""
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def in_turn(*replies):
    remaining = iter(replies)
    return lambda _: next(remaining)


def accept_all(request):
    outcomes = [CREATED | {"id": each["id"]} for each in request.json["complaints"]]
    return 202, {"outcomes": outcomes}


def test_a_retry_is_the_same_complaint_and_honours_retry_after(stub, pauses):
    stub.answer = in_turn(None, (503, "down", ("Retry-After", "7")), (502, "<p>"), (202, CREATED))
    assert Client(stub.url, "k").submit(text="No egg").outcome == "created"
    assert len({request.json["id"] for request in stub.requests}) == 1
    assert pauses[1] == 7
    assert pauses[0] < pauses[2]


def test_the_async_client_retries_too(stub):
    stub.answer = in_turn(None, (202, CREATED))

    async def submit():
        async with AsyncClient(stub.url, "k") as client:
            return await client.submit(text="No egg")

    assert asyncio.run(submit()).outcome == "created"
    assert stub.requests[0].json == stub.requests[1].json


@pytest.mark.parametrize(
    ("reply", "error"),
    [(None, errors.Unreachable), ((503, ""), errors.Busy), ((200, "<p>"), errors.Unreachable)],
)
def test_it_gives_up_with_a_typed_error(stub, reply, error):
    stub.answer = lambda _: reply
    with pytest.raises(error) as raised:
        Client(stub.url, "k", retry_seconds=0.02).status()
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_redirect_is_reported_and_not_followed(stub):
    stub.answer = in_turn((307, "", ("Location", "/elsewhere")))
    with pytest.raises(errors.ApiError, match="to /elsewhere"):
        Client(stub.url, "k").status()
    assert len(stub.requests) == 1


def test_backfill_waits_for_as_long_as_the_backlog_is_full(stub):
    stub.answer = lambda request: accept_all(request) if len(stub.requests) > 30 else (429, "")
    client = Client(stub.url, "k", retry_seconds=1e-9)
    assert [r.outcome for r in client.submit_many([{"text": "a"}], backfill=True)] == ["created"]


def test_following_outlasts_an_outage_and_keeps_its_place(stub):
    pages = [(200, {"results": [], "cursor": cursor}) for cursor in "56"]
    stub.answer = in_turn(pages[0], None, (503, ""), pages[1])
    feed = Client(stub.url, "k", retry_seconds=0).feed("4", follow=True)
    assert [page.cursor for page in itertools.islice(feed, 2)] == ["5", "6"]
    assert [request.path[-7:] for request in stub.requests] == ["after=4", *["after=5"] * 3]


def test_erasing_succeeds_when_the_first_reply_was_lost(stub):
    stub.answer = in_turn(None, (410, ""))
    Client(stub.url, "k").erase("a")
    assert len(stub.requests) == 2


def test_an_endless_source_is_read_one_batch_ahead(stub):
    stub.answer = accept_all
    numbers = itertools.count()
    receipts = Client(stub.url, "k").submit_many(
        ({"id": str(n), "text": "a"} for n in numbers), batch_size=10
    )
    assert [r.id for r in itertools.islice(receipts, 15)] == [str(n) for n in range(15)]
    assert next(numbers) == 20


def test_batches_are_halved_for_a_proxy_with_a_lower_limit(stub):
    stub.answer = lambda request: (413, "") if request.size > 500 else accept_all(request)
    complaints = [{"id": str(n), "text": "a" * (900 if n == 3 else 100)} for n in range(8)]
    receipts = list(Client(stub.url, "k").submit_many(complaints))
    assert [r.id for r in receipts] == list("01234567")
    assert [(r.id, r.status) for r in receipts if r.outcome == "refused"] == [("3", 413)]


def test_photos_that_overfill_a_request_go_in_several_unless_the_first_is_refused(stub):
    complaint = {"id": "a", "text": "b", "photos": [bytes(limits.PHOTO_BYTES)] * 2}
    stub.answer = accept_all
    [receipt] = Client(stub.url, "k").submit_many([complaint])
    assert receipt.outcome == "created"
    assert [len(r.json["complaints"][0]["photos"]) for r in stub.requests] == [1, 1]
    assert max(request.size for request in stub.requests) < limits.REQUEST_BYTES

    stub.answer = in_turn((202, {"outcomes": [{"id": "a", "outcome": "refused", "status": 409}]}))
    [receipt] = Client(stub.url, "k").submit_many([complaint])
    assert (receipt.status, len(stub.requests)) == (409, 3)


def test_a_text_is_never_taken_for_a_photos_path(stub, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"private")
    with pytest.raises(errors.Invalid, match=r"pathlib\.Path"):
        Client(stub.url, "k").submit(photos=[str(tmp_path / "a.jpg")])
    assert not stub.requests


def test_the_homes_key_is_for_the_local_server_only(tmp_path, monkeypatch):
    with pytest.raises(errors.ConfigError, match="no API key"):
        find_target(None, None)
    (tmp_path / "api-key").write_text("secret\n")
    assert find_target(None, None).url == "http://127.0.0.1:8000"
    (tmp_path / "server-url").write_text("http://127.0.0.1:8123\n")
    target = find_target(None, None)
    assert (target.url, target.key) == ("http://127.0.0.1:8123", "secret")
    monkeypatch.setenv("THALI_URL", "https://localhost.example.invalid/")
    with pytest.raises(errors.ConfigError, match="set THALI_API_KEY"):
        find_target(None, None)
    monkeypatch.setenv("THALI_API_KEY", "other")
    assert find_target(None, None).key == "other"


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://", "http://a:b:c"])
def test_an_unusable_address_is_named(url):
    with pytest.raises(errors.ConfigError, match="THALI_URL"):
        find_target(url, "k")
