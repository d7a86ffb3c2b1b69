from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.support.rig import OFFICER, jpeg
from thali.domain.errors import Conflict
from thali.domain.evidence import Encoder, Verdict
from thali.pipeline import amend, publish
from thali.pools.maintenance.rescoring import queue_rescoring
from thali.registry import bundled
from thali.store import feed
from thali.store.jobs import Parts
from thali_schema.complaints import Labelling
from thali_schema.words import Pool, Severity

ILL = "Twenty children vomited after lunch and were taken to hospital."
FINE = "The food was very tasty today, thank you."


def test_parts_that_settle_in_time_give_one_revision(rig):
    rig.send("c", text=ILL, metadata={"state": "Bihar"})
    rig.work("text", "fusion")
    assert rig.result("c") is None
    rig.work()
    assert [(r.status, r.severity) for r in rig.feed()] == [("complete", "critical")]


def test_the_deadline_scores_what_is_there_and_a_late_part_revises_it(rig):
    rig.send("c", text=FINE, metadata={"children_ill": 12})
    rig.work("text")
    rig.let_time_pass()
    rig.work("fusion")
    rig.work()
    early, late = rig.feed()
    assert (early.status, early.severity, early.needs_review) == ("provisional", "low", True)
    assert early.modalities["metadata"].state == "pending"
    assert (late.revision, late.status, late.severity) == (2, "complete", "critical")


def test_a_part_that_settles_after_the_deadline_does_not_wait_for_the_rest(rig):
    rig.send("c", text=ILL, photos=[jpeg()])
    rig.let_time_pass()
    rig.work("fusion")
    rig.work("text", "fusion")
    assert [(r.status, r.severity) for r in rig.feed()] == [
        ("provisional", None),
        ("provisional", "critical"),
    ]


def test_a_part_that_grows_stays_evidence_while_it_is_embedded_again(rig):
    rig.send("c", metadata={"children_ill": 12})
    rig.work()
    rig.send("c", metadata={"state": "Bihar"})
    rig.let_time_pass()
    rig.work("fusion")
    assert (rig.result("c").status, rig.result("c").severity) == ("provisional", "critical")


def test_urgent_words_go_first_and_backfill_goes_last(rig):
    rig.send("old", text=FINE, backfill=True)
    rig.send("old urgent", text=ILL, backfill=True)
    rig.send("live", text=FINE)
    rig.send("live urgent", text=ILL)
    assert rig.complaint("live urgent").urgent
    order = []
    runner = rig.new_runner("text", lambda encoder: OneAtATime(encoder))
    while runner.work():
        rig.work("fusion")
        order.append(rig.feed()[-1].complaint_id)
    assert order == ["live urgent", "live", "old urgent", "old"]


class OneAtATime(Encoder):
    batch_limit = 1

    def __init__(self, encoder):
        self.encode = encoder.encode


@pytest.mark.parametrize(("level", "review"), [("low", True), ("medium", True), ("high", False)])
def test_an_urgent_word_forces_review_below_high_and_never_sets_the_severity(level, review):
    urgent = SimpleNamespace(id="c", revision=0, urgent=True, label=None, now=datetime.now(UTC))
    sure = Verdict(Severity(level), [0.25] * 4, doubtful=False)
    result = publish.result(urgent, Parts(), sure, "model")
    assert (result.severity, result.needs_review) == (level, review)


def test_a_label_is_a_revision_of_its_own_and_outlives_rescoring(rig):
    rig.send("c", text=FINE)
    rig.work()
    for _ in range(2):
        amend.label(rig.store, OFFICER, "c", Labelling(severity="high", note="seen on a visit"))
    rig.send("c", metadata={"children_ill": 3})
    rig.work()
    assert [(r.severity, r.label) for r in rig.feed()] == [
        ("low", None),
        ("low", "high"),
        ("critical", "high"),
    ]


def test_a_label_before_any_score_is_published_and_the_score_follows(rig):
    rig.send("c", text=FINE)
    amend.label(rig.store, OFFICER, "c", Labelling(severity="high"))
    rig.work()
    assert [(r.status, r.label) for r in rig.feed()] == [
        ("provisional", "high"),
        ("complete", "high"),
    ]


def test_a_head_never_meets_the_vectors_of_another_encoder_of_equal_width(rig):
    saw_the_count = []

    def watched(real):
        def score(batch):
            parts = (each.embeddings.get("metadata") for each in batch)
            saw_the_count.extend(bool(part.vectors.any()) for part in parts if part)
            return real.score(batch)

        return SimpleNamespace(score=score)

    rig.runners[Pool.FUSION] = rig.new_runner(Pool.FUSION, watched)
    rig.send("c", metadata={"children_ill": 12})
    rig.work()
    first = bundled.default_spec().encoders["metadata"]
    blind = first.model_copy(update={"options": first.options | {"ignore": ["children_ill"]}})
    rig.promote("blind", metadata=blind)
    queue_rescoring(rig.store)
    rig.work("fusion")
    assert saw_the_count == [True]
    rig.work()
    assert saw_the_count == [True, False]

    rig.promote("default-2")
    queue_rescoring(rig.store)
    rig.work("fusion")  # the first vectors were kept
    assert saw_the_count == [True, False, True]


def test_rescoring_writes_no_revision_where_the_answer_stays(rig):
    rig.send("c", text=ILL)
    rig.work()
    rig.promote("twin")
    queue_rescoring(rig.store)
    assert rig.has_work("fusion")
    rig.work()
    assert len(rig.feed()) == 1


def test_rescoring_ends_and_does_not_chase_new_arrivals(rig):
    rig.send("old", metadata={"children_ill": 1})
    rig.work()
    rig.promote("twin")
    queue_rescoring(rig.store)
    rig.send("new", metadata={"children_ill": 1})
    rig.work()
    queue_rescoring(rig.store)
    assert not rig.has_work("fusion")
    assert rig.result("new").model == "twin"


def test_min_severity_lets_through_review_cases_and_what_follows_them(rig):
    rig.send("fine", text=FINE)
    rig.send("ill", text=ILL)
    rig.send("unknown", metadata={"state": "Bihar"})
    rig.work()
    rig.send("unknown", text=FINE)
    rig.work()
    found = {(r.complaint_id, r.severity) for r in rig.feed(min_severity=Severity.HIGH)}
    assert found == {("ill", "critical"), ("unknown", None), ("unknown", "low")}


def test_a_cursor_beyond_the_head_is_refused(rig):
    with pytest.raises(Conflict, match="restore"):
        rig.feed(after=1)


def test_a_poller_beside_four_writers_gets_each_revision_once_and_in_order(rig):
    for n in range(8):
        rig.send(str(n), metadata={"children_ill": 1})
    rig.work()

    def write(writer):
        for turn in range(40):
            label = Labelling(severity=("low", "high")[turn // 2 % 2])
            amend.label(rig.store, OFFICER, str(2 * writer + turn % 2), label)

    polled, cursor = [], 0
    with ThreadPoolExecutor(4) as threads:
        writers = [threads.submit(write, writer) for writer in range(4)]
        finished = page = False
        while page or not finished:
            finished = all(writer.done() for writer in writers)
            with rig.store.read() as connection:
                page, cursor = feed.read(connection, cursor, 7)
            polled += page
    assert polled == [result.model_dump_json() for result in rig.feed()]
    for n in range(8):
        assert [r.revision for r in rig.feed() if r.complaint_id == str(n)] == list(range(1, 22))


def test_a_text_that_says_nothing_is_no_evidence_and_a_short_report_is(rig):
    rig.send("pointer", text="Please see the attached photo")
    rig.send("report", text="See photo, worms in the rice")
    rig.work()
    assert (rig.result("pointer").severity, rig.result("pointer").needs_review) == (None, True)
    assert rig.result("report").severity == "high"
