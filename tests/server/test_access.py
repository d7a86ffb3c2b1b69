import base64
import stat

import httpx
import pytest

from tests.support.commands import thali
from tests.support.rig import jpeg

READING = {"get", "list", "feed", "lookup", "revisions", "status"}


def test_every_route_under_v1_needs_a_key(service):
    paths = httpx.get(f"{service.url}/openapi.json").json()["paths"]
    calls = [(method, path) for path in paths for method in paths[path] if path.startswith("/v1")]
    assert len(calls) >= 11
    for headers in ({}, {"Authorization": "Bearer thali_wrong"}):
        with httpx.Client(base_url=service.url, headers=headers) as stranger:
            assert {stranger.request(*call).status_code for call in calls} == {401}


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("ingest", {"send", "batch"}),
        ("read", READING),
        ("review", READING | {"send", "batch", "label", "edit"}),
    ],
)
def test_a_role_allows_only_its_calls(service, api, new_id, role, allowed):
    api.post("/v1/complaints", json={"id": new_id, "metadata": {"a": 1}})
    path = f"/v1/complaints/{new_id}"
    with service.http(service.new_key(role, role)) as client:
        replies = {
            "send": client.post("/v1/complaints", json={"metadata": {"a": 1}}),
            "batch": client.post("/v1/batches", json={"complaints": []}),
            "get": client.get(path),
            "list": client.get("/v1/complaints"),
            "feed": client.get("/v1/results"),
            "lookup": client.post("/v1/results/lookup", json={"ids": [new_id]}),
            "revisions": client.get(f"{path}/results"),
            "status": client.get("/v1/status"),
            "label": client.put(f"{path}/label", json={"severity": "low"}),
            "edit": client.patch(path, json={"metadata": {"a": 2}}),
            "erase": client.delete(path),
        }
    assert {call for call, reply in replies.items() if reply.is_success} == allowed
    assert {reply.status_code for reply in replies.values() if not reply.is_success} == {403}


def test_an_ingest_key_reads_nothing_through_wait_or_an_error(service, api, new_id):
    first = {"id": new_id, "text": "secret words", "metadata": {"name": "secret name"}}
    with service.http(service.new_key("helpline", "ingest")) as client:
        client.post("/v1/complaints", json=first)
        assert api.get(f"/v1/complaints/{new_id}?wait=120").json()["result"]
        assert client.post("/v1/complaints?wait=5", json=first).json()["result"] is None
        for other in ({"text": "other"}, {"metadata": {"name": "other"}}):
            refusal = client.post("/v1/complaints", json={"id": new_id, **other})
            assert (refusal.status_code, "secret" in refusal.text) == (409, False)


def test_a_districts_key_sees_only_that_district_on_every_route(service, api, new_id):
    places = {
        "own": {"state": "BIHAR ", "district": new_id.upper()},
        "namesake": {"state": "Maharashtra", "district": new_id},
        "neighbour": {"state": "Bihar", "district": "Gaya"},
        "nowhere": {"children_ill": 1},
    }
    photo = base64.b64encode(jpeg()).decode()
    for name, place in places.items():
        body = {"id": new_id + name, "metadata": place, "photos": [photo]}
        api.post("/v1/complaints?wait=120", json=body)
    with service.http(service.new_key("officer", "admin", "Bihar", new_id)) as officer:
        listed = officer.get("/v1/complaints").json()["complaints"]
        assert [complaint["id"] for complaint in listed] == [new_id + "own"]
        assert officer.get("/v1/complaints?district=Gaya").json()["complaints"] == []
        found = officer.post("/v1/results/lookup", json={"ids": [new_id + name for name in places]})
        assert [result["complaint_id"] for result in found.json()["results"]] == [new_id + "own"]
        sent = officer.post("/v1/complaints?wait=120", json={"metadata": places["neighbour"]})
        assert sent.status_code == 403
        for name in places:
            path = f"/v1/complaints/{new_id}{name}"
            replies = [
                *(
                    officer.get(path + tail)
                    for tail in ("", "?wait=1", "/results", "/photos/0", "/similar")
                ),
                officer.put(f"{path}/label", json={"severity": "low"}),
                officer.patch(path, json={"metadata": {"a": 1}}),
                officer.delete(path),
            ]
            assert {reply.status_code for reply in replies} == (
                {200, 204} if name == "own" else {404}
            )
        feed = officer.get("/v1/results").json()["results"]
        assert [(r["complaint_id"], r["status"]) for r in feed] == [(new_id + "own", "erased")]


def test_the_first_key_is_its_owners_alone_and_is_stored_only_as_a_hash(service):
    home = service.folder / "home"
    for name in ("api-key", "thali.db"):
        assert stat.S_IMODE((home / name).stat().st_mode) == 0o600
    assert not any(service.key.encode() in file.read_bytes() for file in home.glob("thali.db*"))


def test_a_sender_outlives_the_rotation_of_its_key(service, new_id):
    def send(key, **parts):
        with service.http(key) as client:
            return client.post("/v1/complaints", json={"id": new_id, **parts}).status_code

    old = thali("keys", "create", new_id, "--role", "ingest", env=service.env).stdout.strip()
    assert send(old, metadata={"a": 1}) == 202
    listed = thali("keys", "list", env=service.env).stdout
    assert old not in listed
    old_id = next(line.split()[0] for line in listed.splitlines() if new_id in line)
    new = service.new_key(new_id, "ingest")
    assert thali("keys", "revoke", old_id, env=service.env).returncode == 0
    assert (send(old, metadata={"b": 1}), send(new, metadata={"b": 1})) == (401, 202)
