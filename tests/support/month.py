"""A small month of model-written complaints, with a case of every kind that a report must count."""

from datetime import timedelta

from sqlalchemy import update

from tests.support.rig import OFFICER
from tests.support.scripted import script
from thali.pipeline import amend
from thali.store import complaints
from thali_schema.db import tables

MONTH = "2026-06"
GANDAMAN = {"district": "Saran", "block": "Mashrakh", "school_id": "10170100103"}
GANDAMAN |= {"school_name": "MS Gandaman", "kitchen_id": "K-12"}
RAMPUR = {"district": "सारण", "block": "Amnour", "school_name": "PS Rampur", "kitchen_id": "k 12"}
SENT = {
    "ill": ("illness: secret words\nspoiled", GANDAMAN),
    "ill too": ("illness: other words", GANDAMAN | {"block": "MASHRAKH"}),
    "worms": ("contamination", RAMPUR),
    "stones": ("contamination: stones", RAMPUR | {"school_name": "ps  rampur"}),
    "hungry": ("no_meals", RAMPUR | {"school_name": "MS Amnour", "days_without_meal": 4}),
    "no block": ("hygiene", {"district": "Saran"}),
    "praise": ("good food", {"district": "Saran", "block": "Amnour"}),
    "bihar's": ("theft", {"state": "Bihar", "district": "Aurangabad", "kitchen_id": "1"}),
    "gaya's": ("theft", {"district": "Gaya", "kitchen_id": "1"}),
    "maharashtra's": ("danger", {"state": "Maharashtra", "district": "Aurangabad"}),
    "either": ("illness", {"district": "Aurangabad", "kitchen_id": "self"}),
    "misspelt": ("hygiene", {"state": "Bihar", "district": "Zzyzx", "block": "Atri"}),
    "erased": ("illness", GANDAMAN),
}


def age(rig, complaint_id, **time):
    """As if all that has happened to it so far had happened this much earlier."""
    with rig.store.write() as connection:
        row = complaints.find(connection, complaint_id)
        moments = {name: getattr(row, name) for name in ("received_at", "waiting_since")}
        moments["acknowledged_at"] = row.acknowledged_at
        earlier = {name: at and at - timedelta(**time) for name, at in moments.items()}
        connection.execute(update(tables.complaints).filter_by(key=row.key).values(earlier))


def fill_month(rig):
    script(rig)
    for n, (name, (text, fields)) in enumerate(SENT.items()):
        rig.send(name, text=text, metadata=fields, reported_at=f"{MONTH}-{1 + n:02}T10:00+05:30")
    for name, when in (("may's", "05-31T23:59:59"), ("july's", "07-01T00:00:00")):
        place = {"district": "Saran"}
        rig.send(name, text="illness", metadata=place, reported_at=f"2026-{when}+05:30")
    rig.work()
    rig.send("unscored", text="not read yet", reported_at=f"{MONTH}-01T00:00:00+05:30")
    amend.erase(rig.store, OFFICER, "erased")
    rig.label("no block", "high")
    for n, name in enumerate(("ill", "ill too", "worms", "stones", "praise", "gaya's"), 1):
        age(rig, name, minutes=17 * n)
        if name != "praise":
            rig.act(name, "acknowledge")
        age(rig, name, days=3 * n)
    rig.act("ill", "close", note="visited", outcome="resolved")
    rig.act("stones", "close", outcome="unfounded")
    rig.act("praise", "close")
    rig.act("gaya's", "close", outcome="referred")
    rig.edit("gaya's", text="illness")
    rig.work("fusion")
    for name in ("either", "may's"):
        age(rig, name, hours=2)
