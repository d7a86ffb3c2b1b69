from itertools import product

from sqlalchemy import select, update

from thali.store import complaints, views
from thali.triage.level import Band, has_level, level_of, rank_of
from thali_schema.db import tables
from thali_schema.results import Result
from thali_schema.words import LEVELS


def test_every_form_of_the_rule_gives_the_label_and_else_the_models_level(rig):
    rig.send("a", metadata={"district": "Saran"})
    c = tables.complaints.c
    for label, scored, urgent in product((None, *LEVELS), (None, *LEVELS), (False, True)):
        counts = label or scored
        values = {"label": label, "severity": scored and scored.rank, "urgent": urgent}
        with rig.store.write() as connection:
            connection.execute(update(tables.complaints).values(values))
            row = complaints.find(connection, "a")
            [complaint] = views.whole_complaints(connection, [row])
            matched = [each for each in LEVELS if connection.scalar(select(has_level(each)))]
            band = Band(connection.scalar(select(c.band)))
        complaint.result = Result.model_construct(severity=scored)

        assert level_of(complaint) == counts
        assert rank_of(row) == (counts and counts.rank)
        assert matched == ([counts] if counts else [])
        lifted = urgent and not label and scored != "critical"
        assert band.name == ("urgent" if lifted else counts or "unscored").upper()
        assert counts is None or band.may_hold(counts)
