"""WhatsApp through real API processes, on Postgres and Redis. Transcripts are scripted."""

import httpx
import pytest

from tests.support.channels import HANG, Line, StandIn, message, settings_for, signed
from tests.support.commands import eventually
from tests.support.rig import jpeg, open_rig
from tests.support.services import Cluster
from tests.support.voice import spoken
from thali_schema.db import tables

pytestmark = pytest.mark.system


def test_a_conversation_outlives_a_killed_process(tmp_path, postgres, redis):
    database = postgres.new_database()
    with StandIn() as meta:
        own = settings_for(meta) | {"lease_seconds": 2, "whatsapp_reply_seconds": 1}
        env = {f"THALI_{name.upper()}": value for name, value in own.items()}
        note = meta.media("audio", spoken("बीस बच्चे खाना खाकर उल्टी कर रहे हैं"), voice=True)
        photo = meta.media("image", jpeg(), caption="aaj ka khana")
        said = ["namaste sir", note, photo, "Primary School Gandaman, Mashrakh, Saran"]
        sent = [message(each, 40 - 10 * n) for n, each in enumerate(said)]
        meta.faults[f"/files/{note['audio']['id']}"] = [HANG]
        with (
            Cluster(tmp_path, database, redis.url, env) as site,
            open_rig(tmp_path, database) as rig,
        ):
            line = Line(rig, meta)

            def deliver(*order):
                for n in order:
                    url = f"{site.url}/v1/channels/whatsapp"
                    httpx.post(url, timeout=60, **signed(sent[n])).raise_for_status()

            site.start(pools=())
            deliver(1, 3, 0)
            assert meta.hanging.wait(60)
            site.api.popen.kill()
            site.api.popen.wait()
            site.start_api()
            deliver(2, 0, 3, 1, 2)
            eventually(lambda: not line.rows(tables.downloads))
            rig.work()
            eventually(lambda: line.rows(tables.chats)[0].due_at is None)
            [found], [reply] = line.complaints, meta.replies
            assert line.web.sign_in("review", None, "Saran").queue()["critical"] == [found.id]
            assert [each.error for each in found.photos + found.audio] == [None, None]
            assert found.id in reply and "शिकायत" in reply
            assert not any(sent[0]["from"] in each.output for each in site.processes)
