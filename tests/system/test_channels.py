"""WhatsApp through a real API and audio worker, on Postgres and Redis, with the smallest model."""

import httpx
import pytest

from tests.drill.site import Site
from tests.support.channels import HANG, Line, StandIn, message, settings_for, signed
from tests.support.commands import ROOT, eventually
from tests.support.rig import jpeg, open_rig
from thali_schema.db import tables

pytestmark = pytest.mark.system


def test_a_conversation_outlives_a_killed_api_and_a_killed_worker(tmp_path, postgres, redis):
    database = postgres.new_database()
    with StandIn() as meta:
        own = settings_for(meta) | {"lease_seconds": 2, "whatsapp_reply_seconds": 1}
        own |= {"database_url": database, "broker_url": redis.new_database()}
        env = {f"THALI_{name.upper()}": value for name, value in own.items()}
        note = meta.media("audio", (ROOT / "tests/support/voices/hindi.ogg").read_bytes())
        photo = meta.media("image", jpeg(), caption="बीस बच्चे खाना खाकर उल्टी कर रहे हैं")
        said = ["namaste sir", note, photo, "Primary School Gandaman, Mashrakh, Saran"]
        sent = [message(each, 40 - 10 * n) for n, each in enumerate(said)]
        meta.faults[f"/files/{note['audio']['id']}"] = [HANG]
        with Site(tmp_path, env) as site, open_rig(tmp_path, database) as rig:
            line = Line(rig, meta)

            def deliver(*order):
                eventually(site.is_ready, 120, "the API")
                for n in order:
                    url = f"{site.url}/v1/channels/whatsapp"
                    httpx.post(url, timeout=60, **signed(sent[n])).raise_for_status()

            site.order("audio", "toil", wait=False)
            site.start_cluster(["audio"])
            deliver(1, 3, 0)
            assert meta.hanging.wait(60)
            site.running["api"].kill()
            deliver(2, 0, 3)
            eventually((site.orders / "audio.pid").exists, 600, "the transcription to start")
            site.running["audio"].kill()
            deliver(1, 2)
            eventually(lambda: line.complaints[0].audio[0].state == "done", 300, pause=0.5)
            eventually(lambda: not line.rows(tables.downloads))
            rig.work("image", "text", "metadata", "fusion")
            eventually(lambda: line.rows(tables.chats)[0].due_at is None)
            [found], [reply] = line.complaints, meta.replies
            assert line.web.sign_in("review", None, "Saran").queue()["critical"] == [found.id]
            assert [each.error for each in found.photos + found.audio] == [None, None]
            assert found.id in reply and "Gandaman" in reply
            assert not any(sent[0]["from"] in each.output for each in site.processes)
