"""`thali serve`, and photos that would take it minutes or gigabytes."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.drill.faults import Scene
from tests.drill.input_faults import send_stuck_photo
from tests.drill.site import Site
from tests.drill.traffic import Traffic
from tests.support.hard_photos import slow_png, vast_png
from tests.support.rig import jpeg
from thali.domain.photos import TOO_MUCH_MEMORY, TOO_SLOW

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), {"THALI_STUCK_SECONDS": 2}) as site:
        site.keep("serve", "serve", "--port", site.port).wait_until(site.is_ready)
        yield site


def test_the_server_outlives_a_stuck_photo(site):
    with Traffic(site, per_second=2) as traffic:
        scene = Scene(site, traffic, paging=None, outage_seconds=0)
        send_stuck_photo(scene)
        sent = list(traffic.acknowledged)
        scene.await_scoring()
        count = traffic.count(sent)
    assert (count.lost, count.doubled, count.wrongly_failed) == (0, 0, 0)


def test_hard_photos_fail_alone_and_their_complaint_asks_for_review(site):
    photos = [base64.b64encode(each).decode() for each in (vast_png(), slow_png(5000), jpeg())]
    with site.http() as api:
        body = {"id": "hard", "text": "The dal was watery", "photos": photos}
        api.post("/v1/complaints", json=body).raise_for_status()
        result = api.get("/v1/complaints/hard?wait=120").json()["result"]
        with ThreadPoolExecutor(30) as threads:
            paths = [f"/v1/complaints/hard/photos/{n}" for n in (0, 1, 2) * 10]
            statuses = [reply.status_code for reply in threads.map(api.get, paths)]
    image, text = (result["modalities"][each] for each in ("image", "text"))
    assert image["state"] == text["state"] == "done" and result["needs_review"]
    assert TOO_MUCH_MEMORY in image["error"] and TOO_SLOW in image["error"]
    assert statuses == [404, 404, 200] * 10
