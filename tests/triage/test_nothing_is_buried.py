"""Arrivals, moves, stale actions and rescorings, in any order, against what officers saw."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date

import pytest

from tests.support.rig import OFFICER
from thali.domain.errors import BadInput, Conflict
from thali.domain.places.area import TIERS
from thali.store import complaint_lists, complaints
from thali.store.scope import EVERYWHERE, Scope
from thali.triage import daily_counts, officer_queue
from thali.triage.incidents import actions, listing
from thali_schema.cases import Action
from thali_schema.complaints import ComplaintFilter
from thali_schema.incidents import IncidentFilter
from thali_schema.words import LEVELS, Pool, Severity

STEPS = 250
TEXTS = ("The lunch was very tasty", "The dal was watery", "Worms in the rice", "A child has died")
BLOCKS = [
    Scope("Bihar", *each) for each in (("Saran", "Amnour"), ("Saran", "Marhaura"), ("Gaya", "Atri"))
]
OFFICERS = (OFFICER, replace(OFFICER, name="colleague"))


def rank(level):
    return -1 if level is None else Severity(level).rank


@dataclass(frozen=True)
class Page:
    """What an officer had before her."""

    version: int
    evidence: int
    gravest: int  # of the model's level and the case's


@dataclass
class Truth:
    """What really happened to a complaint, kept apart from the product's own columns."""

    name: str
    evidence: int = 0
    harmless: set = field(default_factory=set)  # evidence that the model found low, with no doubt
    alarming: set = field(default_factory=set)  # and that which it did not
    pages: list = field(default_factory=list)
    handled_from: Page | None = None
    labelled_from: Page | None = None
    saw_critical: bool = False
    area: Scope = EVERYWHERE
    last_case: object = None

    def is_covered_by(self, page):
        later = range(page.evidence + 1, self.evidence + 1)
        return not later or (self.evidence in self.harmless and self.alarming.isdisjoint(later))


class Office:
    def __init__(self, rig, seed):
        self.rig, self.dice, self.happened = rig, random.Random(seed), Counter()
        self.truths = [Truth(f"c{n}") for n in range(3)]
        self.incident_pages = []
        for n, truth in enumerate(self.truths):
            rig.send(truth.name, text=TEXTS[n], metadata={"school_id": n + 1, "kitchen_id": "K"})
        self.check()

    def step(self):
        steps = {self.add: 2, self.edit: 3, self.repeat: 1, self.work: 8, self.rescore: 1}
        steps |= {self.act: 6, self.label: 3, self.close_incident: 2, self.move: 2}
        self.dice.choices(list(steps), list(steps.values()))[0](self.dice.choice(self.truths))
        self.check()

    def add(self, truth):
        truth.evidence += 1
        self.rig.send(truth.name, metadata={f"field {truth.evidence}": "x"})

    def edit(self, truth):
        truth.evidence, truth.saw_critical = truth.evidence + 1, False
        old = self.rig.complaint(truth.name).text
        self.rig.edit(truth.name, text=self.dice.choice([t for t in TEXTS[:1] + TEXTS if t != old]))

    def repeat(self, truth):
        before = self.rig.complaint(truth.name)
        self.rig.send(truth.name, text=before.text)
        assert self.rig.case(truth.name) == before.case

    def move(self, truth):
        was, truth.area = truth.area, self.dice.choice([*BLOCKS, Scope("Bihar", "Saran")])
        self.rig.place(truth.name, **dict(zip(TIERS, truth.area.names, strict=True)))
        if was.district != truth.area.district or was.block not in (None, truth.area.block):
            self.happened["moved"] += 1
            assert self.rig.case(truth.name).progress == "new"

    def work(self, _):
        if self.dice.random() < 0.3:  # only some pools are up, and deadlines pass
            self.rig.let_time_pass()
            self.rig.work(self.dice.choice(list(Pool)), "fusion")
        else:
            self.rig.work()

    def rescore(self, one):
        self.work(None)
        self.rig.work()
        self.check()
        before = [self.rig.case(truth.name) for truth in self.truths]
        self.happened["models"] += 1
        verdicts = {self.rig.complaint(one.name).text: self.dice.choice([*LEVELS, "critical"])}
        self.rig.rescore(f"model {self.happened['models']}", verdicts)
        self.rig.work()
        for truth, was in zip(self.truths, before, strict=True):
            case = self.rig.case(truth.name)
            if (case.progress, case.reopened) != (was.progress, was.reopened):
                assert self.rig.result(truth.name).severity == "critical"

    def page(self, truth):
        return self.dice.choice([truth.pages[-1], *truth.pages[-3:]])

    def tried(self, truth, page, act):
        """Whether it changed the case."""
        try:
            act()
        except Conflict:
            self.happened["refused"] += 1
            assert page.version < truth.last_case.version
        if changed := self.rig.case(truth.name) != truth.last_case:
            truth.saw_critical |= page.gravest == 3
        return changed

    def act(self, truth):
        page, who = self.page(truth), self.dice.choice(OFFICERS)
        action = self.dice.choice(["acknowledge", "close", "close", "reopen"])
        more = {"seen": page.version, "note": "looked"}
        changed = self.tried(truth, page, lambda: self.rig.act(truth.name, action, who, **more))
        if changed and action != "reopen":
            truth.handled_from = page

    def label(self, truth):
        page, who = self.page(truth), self.dice.choice(OFFICERS)
        level = self.dice.choice([LEVELS[0], *LEVELS])
        if self.tried(
            truth, page, lambda: self.rig.label(truth.name, level, who, seen=page.version)
        ):
            truth.labelled_from = page
            truth.saw_critical |= level == "critical"

    def close_incident(self, _):
        if not self.incident_pages:
            return
        incident, pages = self.dice.choice(self.incident_pages[-4:])
        action = Action(action="close", seen=incident.version, note="inspected")
        try:
            with self.rig.store.write() as connection:
                actions.act(connection, OFFICER, incident.id, action)
        except BadInput:
            return
        for truth, page in zip(self.truths, pages, strict=True):
            if self.rig.case(truth.name) != truth.last_case:
                self.happened["closed with its incident"] += 1
                assert truth.name in incident.complaint_ids
                truth.handled_from = page
                truth.saw_critical |= page.gravest == 3

    def check(self):
        levels = {truth.name: self.check_case(truth) for truth in self.truths}
        with self.rig.store.read() as connection:
            wanted = ComplaintFilter(min_severity="high")
            where = officer_queue.conditions(EVERYWHERE, wanted)
            found = complaint_lists.page(connection, wanted, where, None, 9)
            grave = {row.id for row in complaints.load(connection, found)}
            keys = listing.most_urgent(connection, EVERYWHERE, IncidentFilter(), 10)
            incidents = listing.describe(connection, EVERYWHERE, keys).values()
        assert grave == {name for name, level in levels.items() if rank(level) >= 2}
        critical = list(levels.values()).count("critical")
        assert incidents or (critical < 2 and len(grave) < 3)
        for scope in (EVERYWHERE, self.dice.choice([*BLOCKS, Scope("Bihar", "Saran")])):
            self.check_share(scope, levels, bool(incidents))
        for incident in incidents:
            self.incident_pages.append((incident, [truth.pages[-1] for truth in self.truths]))

    def check_share(self, scope, levels, is_raised):
        own = {t.name for t in self.truths if scope.holds(*t.area.folded.values())}
        with self.rig.store.read() as connection:
            days = daily_counts.by_day(connection, scope, date.min, date.max).values()
            keys = listing.most_urgent(connection, scope, IncidentFilter(), 10)
            incidents = listing.describe(connection, scope, keys).values()
        for level in LEVELS:
            assert sum(day[level] for day in days) == sum(levels[name] == level for name in own)
        grave = {name for name in own if rank(levels[name]) >= 2}
        assert incidents or not (grave and is_raised)
        for incident in incidents:
            assert set(incident.complaint_ids) == grave
            still_open = [name for name in grave if self.rig.case(name).progress != "closed"]
            assert incident.open_complaints == len(still_open)
            assert incident.progress != "closed" or not still_open

    def check_case(self, truth):
        complaint = self.rig.complaint(truth.name)
        case, result = complaint.case, complaint.result
        said = rank(result and result.severity)
        is_read = complaint.result_is_current and result.status == "complete"
        if is_read and truth.evidence not in truth.harmless | truth.alarming:
            is_harmless = said == 0 and not result.needs_review
            (truth.harmless if is_harmless else truth.alarming).add(truth.evidence)

        if case.progress != "new":
            assert truth.is_covered_by(truth.handled_from), "evidence that she never saw is closed"
        if rank(case.level) < said:
            assert truth.is_covered_by(truth.labelled_from), "unseen evidence is ranked down"
        if said == 3 and (case.progress != "new" or case.level != "critical"):
            assert truth.saw_critical, "a critical score that nobody saw is buried"
        if is_read:
            assert result.level == case.level

        page = Page(case.version, truth.evidence, max(said, rank(case.level)))
        if truth.pages and (case != truth.last_case or page.evidence != truth.pages[-1].evidence):
            assert case.version > truth.last_case.version
            self.happened["reopened"] += case.reopened and not truth.last_case.reopened
        truth.pages.append(page)
        truth.last_case = case
        return case.level


@pytest.mark.parametrize("seed", range(2))
def test_no_evidence_stays_closed_or_ranked_down_unless_an_officer_saw_it(rig, seed):
    office = Office(rig, f"{seed} {rig.store.is_sqlite}")
    for _ in range(STEPS):
        office.step()
    assert min(office.happened[what] for what in ("refused", "reopened", "models", "moved")) >= 3
