import base64
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from PIL import Image

from tests.support.rig import jpeg

ILL = "Twenty children vomited after lunch and were taken to hospital."


def b64(data):
    return base64.b64encode(data).decode()


def send(api, wait=120, **body):
    reply = api.post("/v1/complaints", json=body, params={"wait": wait})
    assert reply.status_code == 202, reply.text
    return reply.json()


def end_of_feed(api):
    page = {"results": True, "cursor": ""}
    while page["results"]:
        page = api.get("/v1/results", params={"after": page["cursor"], "limit": 1000}).json()
    return page["cursor"]


def test_wait_holds_the_reply_for_a_result_of_the_documented_shape(api):
    receipt = send(api, text=ILL)
    result = receipt["result"]
    assert result.pop("scored_at").endswith("Z")
    assert sum(result.pop("probabilities").values()) == pytest.approx(1, abs=0.001)
    assert ILL in result.pop("reasons")[0]
    assert result == {
        "complaint_id": receipt["id"],
        "revision": 1,
        "status": "complete",
        "severity": "critical",
        "needs_review": False,
        "urgent": True,
        "label": None,
        "level": "critical",
        "violations": [
            {"category": "illness", "severity": "critical", "modality": "text", "quote": ILL}
        ],
        "modalities": {
            "image": {"state": "absent", "influence": 0.0},
            "text": {"state": "done", "influence": 1.0},
            "metadata": {"state": "absent", "influence": 0.0},
        },
        "model": "default-2",
    }


def test_wait_on_a_late_part_gives_the_result_that_has_seen_it(api, new_id):
    send(api, id=new_id, text="The food was tasty.")
    result = send(api, id=new_id, metadata={"children_ill": 9})["result"]
    assert (result["revision"], result["severity"]) == (2, "critical")


@pytest.mark.parametrize("ending", ["/results", "/photos/0", " a b ", "शिकायत/१", "%2F?x#y", "+"])
def test_ids_are_the_senders_own(api, new_id, ending):
    send(api, id=new_id, metadata={"children_ill": 1})
    send(api, id=new_id + ending, metadata={"children_ill": 2})
    path = f"/v1/complaints/{quote(new_id + ending, safe='')}"
    assert api.get(path).json()["id"] == new_id + ending
    assert api.get(f"{path}/results").json()["results"][0]["complaint_id"] == new_id + ending


def test_multipart_is_the_same_complaint_as_json(api, new_id):
    fields = {
        "id": new_id,
        "text": "दाल पतली थी",
        "metadata": '{"a": 1}',
        "school_id": "9150101001",
    }
    reply = api.post("/v1/complaints", data=fields, files=[("photos", ("a.jpg", jpeg()))])
    assert reply.json()["outcome"] == "created"
    metadata = {"a": 1, "school_id": "09150101001"}
    again = send(api, id=new_id, text="दाल पतली थी", metadata=metadata, photos=[b64(jpeg())])
    assert again["outcome"] == "repeat"


@pytest.mark.parametrize("given", [["namaste"], "namaste", {"text": "namaste"}])
def test_a_message_may_be_a_plain_string_and_needs_no_list(api, new_id, given):
    assert send(api, id=new_id, messages=given)["outcome"] == "created"
    assert send(api, id=new_id, messages=[{"text": "namaste"}])["outcome"] == "repeat"


def test_a_batch_gives_each_complaint_its_own_outcome(api, new_id):
    items = [{"id": new_id, "text": "a"}] * 2 + [
        {"id": new_id, "text": "b"},
        {"id": "x", "txt": 1},
        7,
    ]
    outcomes = api.post("/v1/batches", json={"complaints": items}).json()["outcomes"]
    assert [(each["id"], each["outcome"], each["status"]) for each in outcomes] == [
        (new_id, "created", 202),
        (new_id, "repeat", 202),
        (new_id, "refused", 409),
        ("x", "refused", 422),
        (None, "refused", 422),
    ]
    assert outcomes[3]["problem"]["errors"][0]["field"] == "txt"


def test_a_photo_is_served_upright_without_exif_and_its_time_becomes_metadata(api, new_id):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    exif.get_ifd(0x8769)[0x9003] = "2026:11:03 12:30:00"
    exif.get_ifd(0x8825).update({1: "N", 2: (25.0, 0.0, 0.0), 3: "E", 4: (85.0, 0.0, 0.0)})
    Image.new("RGB", (64, 48), "white").save(file, "JPEG", exif=exif)
    result = send(api, id=new_id, photos=["not base64!", b64(file.getvalue())])["result"]
    assert result["modalities"]["image"]["state"] == "done"
    assert result["modalities"]["image"]["error"].startswith("photo 0: ")
    assert result["needs_review"]

    metadata = api.get(f"/v1/complaints/{new_id}").json()["metadata"]
    assert set(metadata) == {"photo_taken_at", "photo_sharpness", "photo_hash"}
    served = Image.open(io.BytesIO(api.get(f"/v1/complaints/{new_id}/photos/1").content))
    assert (served.size, dict(served.getexif())) == ((48, 64), {})
    assert [api.get(f"/v1/complaints/{new_id}/photos/{n}").status_code for n in (0, 2)] == [404] * 2


def test_an_edit_a_label_and_an_erasure_each_reach_the_feed(api, new_id):
    cursor, path = end_of_feed(api), f"/v1/complaints/{new_id}"
    send(api, id=new_id, text="The food was tasty.")
    assert api.patch(path, json={"text": ILL}).json()["edits"][0]["value"] == "The food was tasty."
    assert api.get(path, params={"wait": 120}).json()["result"]["severity"] == "critical"
    assert api.put(f"{path}/label", json={"severity": "high", "note": "n"}).json()["revision"] == 3
    assert api.get(path).json()["label"] == {"severity": "high", "note": "n"}

    def feed():
        page = api.get("/v1/results", params={"after": cursor}).json()["results"]
        return [(r["revision"], r["status"]) for r in page if r["complaint_id"] == new_id]

    assert feed() == [(1, "complete"), (2, "complete"), (3, "complete")]
    assert api.delete(path).status_code == 204
    assert feed() == [(4, "erased")]
    assert {api.get(path + tail).status_code for tail in ("", "/results", "/photos/0")} == {410}


def test_a_long_poll_ends_when_a_result_comes(api, service, new_id):
    wanted = {"after": end_of_feed(api), "wait": 100}
    with service.http(service.new_key("poller", "read", district=new_id)) as poller:
        with ThreadPoolExecutor(1) as thread:
            polling = thread.submit(poller.get, "/v1/results", params=wanted)
            send(api, metadata={"district": "elsewhere"})
            assert not polling.done()
            send(api, id=new_id, metadata={"district": new_id})
        assert [result["complaint_id"] for result in polling.result().json()["results"]] == [new_id]


def test_the_list_is_filtered_and_paged(api, new_id):
    for n in range(5):
        send(api, id=f"{new_id}-{n}", metadata={"kitchen_id": new_id, "children_ill": n})
    wanted, seen = {"kitchen_id": new_id.upper(), "min_severity": "high", "limit": 3}, []
    while wanted.get("after", "") is not None:
        page = api.get("/v1/complaints", params=wanted).json()
        seen += [complaint["id"][-1] for complaint in page["complaints"]]
        wanted["after"] = page["cursor"]
    assert seen == list("4321")


def test_an_illness_in_the_last_sentence_of_the_longest_text_counts(api):
    text = ("The school has a garden and the teachers come on time. " * 400)[: 19_999 - len(ILL)]
    assert send(api, text=f"{text} {ILL}")["result"]["severity"] == "critical"


def test_nul_lone_surrogates_and_nan_cost_no_complaint(api, new_id):
    body = (
        rf'{{"id": "{new_id}", "text": "a\u0000b\ud800", "metadata": {{"x": NaN, "y\u0000": 1}}}}'
    )
    assert api.post("/v1/complaints", content=body).status_code == 202
    stored = api.get(f"/v1/complaints/{new_id}").json()
    assert (stored["text"], stored["metadata"]) == ("a\ufffdb\ufffd", {"y\ufffd": 1})


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ("{", 400, "not valid JSON"),
        ("[" * 100_000, 400, "nested"),
        ("{}", 422, "needs a text"),
        (json.dumps({"text": "x" * 20_001}), 422, "text: "),
        (json.dumps({"photos": ["aGk="] * 11}), 422, "photos: "),
        (json.dumps({"metadata": dict.fromkeys(range(501), 1)}), 422, "500 fields"),
        ('{"metadata": {"a": [1]}}', 422, "'a' must be"),
        ('{"metadata": {"a": Infinity}}', 422, "'a' is too large"),
        (r'{"id": "a\u0000", "text": "x"}', 422, "id: "),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_a_problem_that_names_the_cause(api, body, status, named):
    reply = api.post("/v1/complaints", content=body)
    assert (reply.status_code, reply.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert named in reply.json()["detail"]


def test_an_oversized_request_is_refused_before_its_body_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(
            f"POST /v1/complaints HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {service.key}\r\n"
            f"Content-Length: {2**30}\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_oversized_request_of_unstated_length_is_refused(api):
    megabytes = (b" " * 2**20 for _ in range(65))
    assert api.post("/v1/batches", content=megabytes).status_code == 413


def test_the_reference_page_loads_nothing_from_elsewhere(api):
    page = api.get("/docs").text
    assert "://" not in page
    script = page.partition('<script src="')[2].partition('"')[0]
    assert "SwaggerUIBundle" in api.get(script).text


def test_a_photo_that_lacks_its_end_is_scored_and_served(api, new_id):
    result = send(api, id=new_id, photos=[b64(jpeg(size=(640, 480))[:-2000])])["result"]
    assert result["needs_review"] and "cut short" in result["reasons"][-1]
    served = api.get(f"/v1/complaints/{new_id}/photos/0")
    assert Image.open(io.BytesIO(served.content)).size == (640, 480)
