import io

from PIL import Image

from tests.support.commands import ROOT
from tests.support.rig import OFFICER
from thali.pipeline import amend
from thali.store.scope import EVERYWHERE, Scope
from thali.triage import similar
from thali_schema.complaints import Edit

WORMS = "There were white worms in the rice today."


def nearest(rig, complaint_id, scope=EVERYWHERE):
    rig.work()
    return {each.complaint.id: each for each in similar.nearest(rig.store, complaint_id, scope, 5)}


def test_the_nearest_come_first_among_many_and_repeated_texts_are_marked(rig, monkeypatch):
    monkeypatch.setattr(similar, "_CANDIDATES", 5)
    rig.send("first", text=WORMS)
    for n in range(30):
        rig.send(f"late-{n}", text=f"Lunch was {n} minutes late")
    assert len(nearest(rig, "first")) == 5
    rig.send("copy", text=WORMS.replace(" ", "  "))
    rig.send("other words", text="We found small worms crawling in the cooked rice.")
    found = list(nearest(rig, "first").values())[:2]
    assert [(n.complaint.id, n.same_text) for n in found] == [
        ("copy", True),
        ("other words", False),
    ]


def test_a_forwarded_photo_is_marked_and_another_meal_is_not(rig):
    meal, plate = (ROOT / "docs/examples/photos" / name for name in ("meal.jpg", "plate.jpg"))
    forwarded = io.BytesIO()
    Image.open(meal).reduce(2).save(forwarded, "JPEG", quality=60)
    rig.send("first", photos=[meal.read_bytes()])
    rig.send("forwarded", photos=[plate.read_bytes(), forwarded.getvalue()])
    rig.send("another", photos=[plate.read_bytes()])
    found = {name: each.same_photo for name, each in nearest(rig, "first").items()}
    assert found == {"forwarded": True, "another": False}


def test_a_blocks_own_are_found_among_many_nearer_ones_of_its_district(rig, monkeypatch):
    monkeypatch.setattr(similar, "_CANDIDATES", 0)
    for n in range(12):
        rig.send(str(n), text=WORMS, metadata={"district": "Saran", "block": "Amnour"})
    rig.send("own", text="Small worms in the rice", metadata={"district": "Saran"})
    rig.work()
    for name in ("0", "own"):
        rig.place(name, district="Saran", block="Marhaura")
    assert set(nearest(rig, "0", Scope("Bihar", "Saran", "Marhaura"))) == {"own"}


def test_only_the_keys_district_is_searched_and_edits_and_erasures_count_at_once(rig):
    for name, district in [("a", "Saran"), ("b", "Saran"), ("c", "Gaya")]:
        rig.send(name, text=WORMS, metadata={"district": district})
    saran = Scope(district="saran")
    assert set(nearest(rig, "a", saran)) == {"b"}
    amend.edit(rig.store, rig.wake, OFFICER, "c", Edit(metadata={"district": "Saran"}))
    amend.erase(rig.store, OFFICER, "b")
    assert set(nearest(rig, "a", saran)) == {"c"}
