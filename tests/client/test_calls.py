import asyncio
import inspect

import pytest

from tests.support.commands import thali
from thali_client import AsyncClient, Client, errors


def test_a_complaint_is_sent_in_parts_scored_amended_and_erased(client, name, jpeg, tmp_path):
    id = f"{name}/results?शिकायत #1%2F"
    assert client.submit(id=id, text="There were worms in the dal").outcome == "created"
    (tmp_path / "a.jpg").write_bytes(jpeg)
    photos = [tmp_path / "a.jpg", tmp_path / "missing.jpg"]
    assert client.submit(id=id, photos=photos, metadata={"class": 5}).outcome == "updated"
    result = client.wait(id)
    assert (result.complaint_id, result.modalities["image"].state) == (id, "done")
    assert "cannot be read" in result.modalities["image"].error
    assert client.photo(id).startswith(b"\xff\xd8")

    assert client.results(id) == {id: result}
    edited = client.edit(id, metadata={"class": None})
    assert edited.text == "There were worms in the dal"
    assert "class" not in edited.metadata
    labelled = client.label(id, "critical", "two fell ill")
    assert labelled.label == "critical"
    assert labelled in client.revisions(id)

    client.erase(id)
    with pytest.raises(errors.Erased):
        client.get(id)


def test_a_forwarded_text_is_the_most_similar(client, name):
    for id in (name, f"{name} again"):
        client.submit(id=id, text=f"Stones in the rice at {name}", wait=60)
    [nearest] = client.similar(name, limit=1)
    assert (nearest.complaint.id, nearest.same_text) == (f"{name} again", True)


def test_each_refusal_has_its_own_type(client, service, name):
    client.submit(id=name, text="No egg")
    with pytest.raises(errors.Conflict, match="text"):
        client.submit(id=name, text="No milk")
    with pytest.raises(errors.NotFound):
        client.get(f"{name}-unknown")
    with pytest.raises(errors.Invalid, match="text"):
        client.submit(text="x" * 20_001)
    with pytest.raises(errors.Invalid):
        client.get("..")
    with pytest.raises(errors.Conflict):
        next(client.feed("999999999"))
    with pytest.raises(errors.Unauthenticated):
        Client(service.url, "wrong").status()
    with pytest.raises(errors.Forbidden):
        Client(service.url, service.new_key(name, "ingest")).get(name)


def test_many_complaints_get_a_receipt_each_in_order(client, name):
    complaints = [
        {"id": f"{name}-1", "text": "No egg"},
        {"id": f"{name}-2", "txet": "misspelt"},
        {"id": f"{name}-1", "text": "No egg"},
        {"id": f"{name}-1", "text": "No milk"},
        {"text": "Late"},
    ]
    receipts = list(client.submit_many(complaints))
    assert [r.outcome for r in receipts] == ["created", "refused", "repeat", "refused", "created"]
    assert [r.status for r in receipts] == [202, 422, 202, 409, 202]
    assert client.get(receipts[-1].id).text == "Late"


def test_lists_and_the_feed_run_over_pages_and_resume(client, service, name):
    place = {"state": "Bihar", "district": name}
    ids = [r.id for r in client.submit_many({"metadata": place} for _ in range(105))]
    assert sorted(complaint.id for complaint in client.complaints(district=name)) == sorted(ids)
    for id in ids:
        client.wait(id)
    reader = Client(service.url, service.new_key(name, "read", **place))
    first = next(page for page in reader.feed(limit=40) if page.results)
    rest = [result for page in reader.feed(first.cursor, limit=40) for result in page.results]
    assert sorted(result.complaint_id for result in first.results + rest) == sorted(ids)


def test_the_async_client_sends_from_an_async_source_and_follows(service, name):
    place = {"state": "Bihar", "district": name}

    async def source():
        for text in ("No egg", "Late"):
            yield {"text": text, "metadata": place}

    async def run():
        async with AsyncClient(service.url, service.new_key(name, "review", **place)) as client:
            waiting = {receipt.id async for receipt in client.submit_many(source())}
            assert len(waiting) == 2
            async for page in client.feed(follow=True):
                waiting -= {result.complaint_id for result in page.results}
                if not waiting:
                    return await client.submit(text="Cold rice", metadata=place, wait=60)
        return None

    assert asyncio.run(asyncio.wait_for(run(), 120)).result.status == "complete"


def test_both_clients_offer_the_same_calls():
    def calls(client):
        return {
            name: list(inspect.signature(method).parameters)
            for name, method in vars(client).items()
            if not name.startswith("_")
        }

    assert calls(Client) == calls(AsyncClient)
    assert calls(Client)["label"] == ["self", "id", "severity", "note", "seen", "blind"]


def test_both_clients_ask_for_a_category_and_refuse_an_unknown_one(stub):
    async def listed():
        async with AsyncClient(stub.url, "k") as client:
            return [each async for each in client.complaints(category="theft")]

    stub.answer = lambda _: (200, {"complaints": [], "cursor": None})
    assert list(Client(stub.url, "k").complaints(category="theft")) == asyncio.run(listed()) == []
    assert [request.path for request in stub.requests] == ["/v1/complaints?category=theft"] * 2
    with pytest.raises(errors.Invalid, match="contamination"):
        list(Client(stub.url, "k").complaints(category="worms"))


def test_places_and_schools_are_looked_up(client, service, tmp_path):
    assert "Saran" in [each.district for each in client.places(state="बिहार")]
    (file := tmp_path / "schools.csv").write_text("Code,Name\n10170900101,MS Semaria\n")
    assert thali("schools", "import", file, env=service.env).returncode == 0
    [school] = client.schools("सेमरिया", district="Chhapra")
    assert (school.school_id, school.district) == ("10170900101", "Saran")
