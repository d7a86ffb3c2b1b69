"""Voice notes under `thali serve`, with the smallest real speech model and a real S3 server."""

import pytest

from tests.drill.site import Site
from tests.support.commands import eventually, thali
from tests.support.services import SMALL_SPEECH_MODEL
from tests.support.voice import spoken
from thali_client import Client
from thali_client.errors import Erased
from thali_schema.sounds import sound_type

pytestmark = pytest.mark.system

ILL = "Twenty children are vomiting"


def serve(site):
    site.keep("serve", "serve", "--port", site.port).wait_until(site.is_ready)
    return Client(site.url, site.key)


@pytest.fixture(scope="module")
def site(tmp_path_factory, s3):
    env = s3.env | {"THALI_PHOTO_STORE": s3.new_store()}
    with Site(tmp_path_factory.mktemp("voice"), env) as site, serve(site) as site.client:
        yield site


def finish_the_long_note(site):
    (site.orders / "audio.taken").unlink()


def start_a_long_note(site, complaint_id):
    site.order("audio", "toil", wait=False)
    site.client.submit(id=complaint_id, audio=[spoken("")])
    eventually((site.orders / "audio.pid").exists, 600, "the transcription to start")


def test_a_text_is_scored_while_a_long_note_is_being_transcribed(site):
    start_a_long_note(site, "long")
    assert site.client.submit(text=ILL, wait=120).result.severity == "critical"
    assert site.client.get("long").audio[0].state == "pending"
    finish_the_long_note(site)
    site.client.wait("long", 120)
    assert site.client.get("long").audio[0].state == "done"


def test_a_note_moves_to_the_bucket_is_read_and_played_from_there_and_is_erased_there(site, s3):
    client, store, note = site.client, site.env["THALI_PHOTO_STORE"], spoken("moved")
    start_a_long_note(site, "ahead")
    client.submit(id="moved", audio=[note])

    def copies():
        bodies = (s3.client.get_object(Bucket="photos", Key=name) for name in s3.names(store))
        return [body["Body"].read() for body in bodies].count(note)

    with site.http() as api:
        eventually(lambda: "thali_photo_store_backlog 0.0" in api.get("/metrics").text)
    assert copies() == 1
    finish_the_long_note(site)
    client.wait("moved", 120)
    assert client.get("moved").audio[0].state == "done"
    assert sound_type(client.audio("moved")) == "audio/mpeg"

    client.erase("moved")
    assert copies() == 0
    with pytest.raises(Erased):
        client.audio("moved")


def test_a_speech_model_that_cannot_be_loaded_holds_up_only_the_notes(tmp_path):
    (broken := tmp_path / "whisper").mkdir()
    (broken / "model.bin").write_bytes(b"no model")
    env = {"THALI_SPEECH_MODEL": broken, "THALI_DEADLINE_SECONDS": 1}
    with Site(tmp_path, env) as site, serve(site) as client:
        client.submit(id="a", text=ILL, audio=[spoken("")])
        eventually(lambda: "speech model cannot be loaded" in str(client.status().findings))
        assert client.submit(text=ILL, wait=120).result.status == "complete"
        eventually(lambda: client.get("a").case.level == "critical")
        waiting = client.get("a")
        assert (waiting.audio[0].state, waiting.result.needs_review) == ("pending", True)
        assert site.is_ready()
        assert len(site.processes) == 1


def test_fetch_prepares_the_speech_model_too():
    done = thali("fetch", env=SMALL_SPEECH_MODEL)
    assert (done.returncode, "audio: openai/whisper-tiny is ready" in done.stderr) == (0, True)
