"""Downloads and replies, when the other side refuses or hangs, or a process dies."""

import threading

from tests.support.channels import HANG, StandIn, message
from tests.support.rig import jpeg
from tests.support.voice import spoken
from thali.channels import fetching, remote
from thali.channels.courier import Courier
from thali.status.summary import checked_status
from thali.store import downloads
from thali_schema import limits
from thali_schema.db import tables

ILL = "बीस बच्चे खाना खाकर उल्टी कर रहे हैं"


def findings(line):
    return " ".join(f.cause + f.cure for f in checked_status(line.rig.store).findings if not f.pool)


def path_of(media):
    return f"/files/{media[media['type']]['id']}"


def test_a_conversation_sent_twice_and_out_of_order_survives_a_dying_worker(line):
    note = line.remote.media("audio", spoken(ILL), voice=True)
    photo = line.remote.media("image", jpeg(), caption="aaj ka khana")
    said = ["namaste sir", note, photo, "Primary School Gandaman, Mashrakh, Saran"]
    sent = [message(each, 40 - 10 * n) for n, each in enumerate(said)]
    for n in (2, 3, 0, 1, 1, 3, 2, 0):
        line.post(sent[n])
    with line.rig.store.write() as connection:  # a process claims the files, and is killed
        assert len(downloads.backlog("whatsapp").claim(connection, 9, 600)) == 2
    line.work()
    assert (line.remote.asked, line.complaints[0].audio[0].state) == ([], "failed")
    line.make_due(end_leases=True)
    line.work(2)
    assert line.remote.sent == []  # it waits to hear her language
    line.rig.work()
    line.work(3)
    line.post(*sent)
    line.work()
    [found], [reply] = line.complaints, line.remote.replies
    assert line.web.sign_in("review", None, "Saran").queue()["critical"] == [found.id]
    assert [each.text for each in found.messages] == [said[0], "aaj ka khana", said[3]]
    assert ([n.transcript for n in found.audio], [p.error for p in found.photos]) == ([ILL], [None])
    assert found.id in reply and "शिकायत" in reply and "Gandaman" in reply


def test_each_file_replaces_its_own_stand_in_and_a_hanging_one_holds_up_nothing(line):
    slow, quick, twin = (line.remote.media("image", jpeg(c)) for c in ("red", "blue", "blue"))
    line.remote.faults[path_of(slow)] = [HANG, 500]
    line.post(message(slow, 9), message(quick, 8), message(twin, 7), message("khana kharab hai"))
    [own, *_] = line.complaints[0].photos
    line.make_due()
    hanging, *others = sorted(
        line.courier.start_due(), key=lambda t: line.courier._lanes[0].busy.get(t) != 1
    )
    for thread in others:
        thread.join()
    assert [each.error for each in line.complaints[0].photos] == [own.error, None]
    assert len(line.remote.sent) == 1
    assert line.remote.hanging.wait(20)
    line.remote.released.set()
    hanging.join()
    line.work(2)
    assert [each.error for each in line.complaints[0].photos] == [None, None]


def test_a_refused_token_is_named_and_nothing_is_lost(line):
    line.remote.token = "renewed"
    line.post(message(line.remote.media("image", jpeg(), caption="The lunch was tasty today")))
    line.work(2)
    line.rig.work()
    assert "THALI_WHATSAPP_ACCESS_TOKEN" in findings(line)
    assert line.complaints[0].result.needs_review
    line.remote.token = "token"
    line.work(2)
    assert (findings(line), len(line.remote.sent)) == ("", 1)
    assert line.complaints[0].photos[0].error is None


def test_the_token_goes_to_no_other_host_and_a_lost_file_stays_in_sight(line, monkeypatch):
    monkeypatch.setattr(limits, "SOUND_BYTES", 1000)
    photo = line.remote.media("image", jpeg())
    line.post(message(photo), message(line.remote.media("audio", spoken(ILL))))
    with StandIn() as stranger:
        line.remote.faults[path_of(photo)] = [f"{stranger.url}/files/x"] * 2
        line.work()
        assert "THALI_WHATSAPP_MEDIA_HOSTS" in findings(line)
        monkeypatch.setattr(fetching, "_PATIENCE_SECONDS", 0)
        line.work()
    [found] = line.complaints
    assert (stranger.asked, line.rows(tables.downloads)) == ([], [])
    assert ["could not be fetched" in each.error for each in found.photos + found.audio] == [1, 1]


def test_a_note_that_cannot_be_fetched_reopens_a_closed_case(line):
    line.post(message("dal me keede the"))
    line.rig.work()
    line.rig.act(own := line.complaints[0].id, "close")
    note = line.remote.media("audio", spoken(ILL))
    line.remote.faults[path_of(note)] = [503] * 9
    line.post(message(note))
    line.work(5)
    line.rig.work()
    assert (line.rig.case(own).progress, len(line.rig.complaint(own).audio)) == ("new", 1)


def test_a_reply_is_tried_again_unless_its_status_shows_that_it_went_out(line, monkeypatch):
    monkeypatch.setattr(remote, "SILENCE_SECONDS", 0.5)
    line.remote.faults["/v1/555/messages"] = [429, HANG]
    line.post(message(ILL))
    line.work(2)
    assert line.remote.hanging.wait(20)
    mark = line.remote.sent[0]["biz_opaque_callback_data"]
    line.post(statuses=[{"status": "sent", "biz_opaque_callback_data": mark}])
    line.work(2)
    assert (len(line.remote.asked), len(line.remote.sent)) == (2, 1)


def test_several_processes_send_one_reply(line):
    line.post(message(ILL))
    line.make_due()
    couriers = [Courier(line.rig.store, line.rig.wake) for _ in range(3)]
    rounds = [
        threading.Thread(target=lambda c=c: [t.join() for t in c.start_due()]) for c in couriers
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, rounds))
    assert len(line.remote.sent) == 1
