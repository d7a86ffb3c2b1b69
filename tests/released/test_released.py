"""What earlier releases stored must open, whole."""

import gzip
import json
import time
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from sqlalchemy import select, text

from tests.support.rig import Rig, jpeg, open_rig
from tests.support.visitor import Visitor
from thali.domain.errors import Erased, SetupError
from thali.domain.evidence import Content
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.pipeline import upgrade
from thali.registry import bundled
from thali.registry.archive import read_archive
from thali.settings import Settings
from thali.store import audit, complaints, feed, keys
from thali.store.database import Database
from thali.store.dialects import now
from thali.store.store import Store
from thali.training.data.embedding import Embedder
from thali_schema.db.migrate import HEAD

FOLDERS = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
INSERT_0001 = """
INSERT INTO complaints (id, sender, received_at, metadata, district, kitchen_id, urgent, revision,
    scored_version, severity, label, progress, handled_severity, handled_urgent)
VALUES (:id, 'helpline', '2026-06-01 08:00:00', '{"district": "Gaya", "kitchen_id": "K-12"}',
    'gaya', 'k-12', false, 0, 1, :severity, :label, :progress, :seen, :urgent)
"""
CHANGE_0001 = "UPDATE complaints SET version = :version, scored_version = :version WHERE id = :id"


def score_in_0001(connection, name, label):
    revised = "UPDATE complaints SET revision = revision + 1 WHERE id = :id RETURNING key, revision"
    key, revision = connection.execute(text(revised), {"id": name}).one()
    result = {"complaint_id": name, "revision": revision, "status": "complete", "label": label}
    result |= {"severity": "critical", "needs_review": False, "urgent": False, "reasons": []}
    result |= {"probabilities": None, "modalities": {}, "model": "fridges"}
    document = json.dumps(result | {"scored_at": connection.scalar(select(now())).isoformat()})
    row = {"complaint_key": key, "revision": revision, "reach": 3, "document": document}
    feed.append(connection, [row])


def add_key_in_0001(connection, name, state, district):
    row = ":digest, :name, 'review', :state, :district, '2026-06-01 08:00:00'"
    values = {"digest": keys.digest_of(name), "name": name, "state": state, "district": district}
    names = "digest, name, role, state, district, created_at"
    connection.execute(text(f"INSERT INTO keys ({names}) VALUES ({row})"), values)


def holds(found, stored):
    """Later releases may add fields."""
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


def restore(folder, url, home):
    """Gives what the database is expected to hold."""
    if url.startswith("sqlite"):
        kind = "sqlite"
        (home / "thali.db").write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
    else:
        kind = "postgres"
        with closing(psycopg2.connect(url)) as connection, connection:
            connection.cursor().execute(gzip.decompress((folder / "postgres.sql.gz").read_bytes()))
    return json.loads((folder / "expected.json").read_text("utf-8"))[kind]


def test_todays_schema_has_a_fixture():
    assert FOLDERS[-1].name == HEAD


@each_release
def test_its_database_opens_whole_and_goes_on_working(folder, empty_database_url, tmp_path):
    expected = restore(folder, empty_database_url, tmp_path)
    with open_rig(tmp_path, empty_database_url) as rig:
        assert holds(rig.complaint("whole/१").model_dump(mode="json"), expected["complaint"])
        assert holds([result.model_dump(mode="json") for result in rig.feed()], expected["feed"])
        with rig.store.read() as connection:
            assert keys.find(connection, expected["key_digest"]).role == "admin"
            key = complaints.find(connection, "whole/१").key
            assert rig.store.photos.numbered(connection, key, 0)[:20] == jpeg()[:20]
        incidents = Visitor(rig).sign_in().api("/incidents").json()["incidents"]
        assert holds(incidents, expected.get("incidents", []))
        assert isinstance(rig.send("erased", text="again"), Erased)

        following = expected["complaint"]["result"]["revision"] + 1
        rig.send("whole/१", metadata={"cooks": 2})
        rig.work("metadata", "fusion")  # so the photo's and the text's stored vectors must serve
        assert (rig.result("pending").model, rig.result("pending").severity) == ("fridges", "high")
        revised = rig.result("whole/१")
        assert (revised.revision, revised.status, revised.label) == (
            following,
            "complete",
            "medium",
        )


@each_release
def test_its_model_file_scores_as_it_did(folder):
    spec, files = read_archive(folder / "model.thali")
    contents = [Content(metadata={"fridge": state}) for state in ("works", "broken")]
    evidence = Embedder(spec.encoders, files.__getitem__, pick_device("cpu")).embed(contents)
    verdicts = load_scorer(spec, files.__getitem__).score(list(evidence))
    assert [verdict.severity for verdict in verdicts] == ["low", "high"]


def test_cases_of_schema_0001_keep_their_state_and_buried_news_comes_back(
    empty_database_url, tmp_path
):
    restore(FOLDERS[0], empty_database_url, tmp_path)
    # Its progress, label, the model's level, whether an action noted what she saw, and its trail.
    stored = {
        "closed": ("closed", None, 3, True, ["acknowledge", "close"]),
        "taken": ("acknowledged", None, 3, True, ["acknowledge"]),
        "returned": ("returned", "low", 3, True, ["label", "return"]),
        "edited after closing": ("closed", None, 3, True, ["close", "edit"]),
        "added to after closing": ("closed", None, 3, True, ["close", "score"]),
        "under an old label": ("acknowledged", "low", 3, True, ["label", "score", "acknowledge"]),
        "labelled during scoring": ("new", "low", 3, False, ["label"]),
        "labelled": ("new", "low", 3, True, ["label"]),
    }
    with closing(Database(empty_database_url)) as database, database.write() as connection:
        for name, (progress, label, severity, noted, actions) in stored.items():
            values = {"id": name, "progress": progress, "label": label, "severity": severity}
            seen = {"seen": severity if noted else None, "urgent": False if noted else None}
            connection.execute(text(INSERT_0001), values | seen)
            for action in ("score", *actions):
                time.sleep(0.002)  # SQLite's clock counts milliseconds
                if action == "score":
                    score_in_0001(connection, name, label)
                else:
                    audit.record(connection, "asha", action, name)
            changes = {"id": name, "version": 1 + len({"edit", "score"} & set(actions))}
            connection.execute(text(CHANGE_0001), changes)
    with open_rig(tmp_path, empty_database_url) as rig:
        cases = {name: rig.case(name) for name in stored}
        assert {name: (c.progress, c.level, c.reopened, c.owner) for name, c in cases.items()} == {
            "closed": ("closed", "critical", False, "asha"),
            "taken": ("acknowledged", "critical", False, "asha"),
            "returned": ("new", "critical", True, None),
            "edited after closing": ("new", "critical", True, None),
            "added to after closing": ("new", "critical", True, None),
            "under an old label": ("acknowledged", "critical", False, "asha"),
            "labelled during scoring": ("new", "critical", True, None),
            "labelled": ("new", "low", False, None),
        }
        polled = {result.complaint_id: result.level for result in rig.feed()}
        assert {name: polled[name] for name in cases} == {n: c.level for n, c in cases.items()}
        assert cases["closed"].closed_at > rig.complaint("closed").received_at
        officer = Visitor(rig).sign_in()
        [incident] = officer.api("/incidents", district="Gaya").json()["incidents"]
        assert (incident["reports"], incident["open_complaints"]) == (7, 6)
        assert officer.queue("kitchen=k12&show=closed") == {"closed": ["closed"]}
        assert officer.queue("q=ठँडी") == {"medium": ["whole%2F%E0%A5%A7"]}
        assert "visited" in officer.get("/complaints/whole%2F१").text
        assert "<b>7</b> Critical" in officer.get("/overview?month=2026-06").text
        june = officer.api("/reports/2026-06").json()
        handled = sum(bool({"acknowledge", "close"} & set(each[4])) for each in stored.values())
        assert june["total"]["to_acknowledge"]["cases"] == handled
        assert june["total"]["to_close"]["cases"] == june["outcomes"]["not_given"]["critical"] == 1
        assert june["violations"]["none"]["complaints"] == june["total"]["complaints"] == 8


def test_a_row_that_schema_0001_kept_of_a_refused_request_is_scored(empty_database_url, tmp_path):
    restore(FOLDERS[0], empty_database_url, tmp_path)
    with closing(Database(empty_database_url)) as database, database.write() as connection:
        names, values = (
            "id, sender, received_at, metadata, urgent",
            {"given": '{"fridge": "broken"}'},
        )
        row = "'refused', 'helpline', '2026-06-01 08:00:00', :given, false"
        connection.execute(text(f"INSERT INTO complaints ({names}) VALUES ({row})"), values)
        add_key_in_0001(connection, "helpline", "Bihar", "Saran")
    with open_rig(tmp_path, empty_database_url) as rig:
        in_its_senders_district = Visitor(rig).sign_in(district="saran").queue()
        assert "refused" in in_its_senders_district["unscored"]
        rig.work("metadata", "fusion")
        assert (rig.result("refused").status, rig.result("refused").severity) == (
            "complete",
            "high",
        )


def test_keys_and_complaints_of_schema_0001_find_each_other(empty_database_url, tmp_path):
    restore(FOLDERS[0], empty_database_url, tmp_path)
    written = {"same": "Saran", "missed": "सारण", "closed": "Chhapra", "own": "Zone 4"}
    with closing(Database(empty_database_url)) as database, database.write() as connection:
        add_key_in_0001(connection, "saran", None, "Saran")
        add_key_in_0001(connection, "chhapra", "BR", "Chapra District")
        add_key_in_0001(connection, "zone", None, "Zone 4")
        for name, district in written.items():
            values = dict.fromkeys(("label", "seen", "urgent")) | {"id": name, "severity": 3}
            progress = "closed" if name == "closed" else "new"
            connection.execute(text(INSERT_0001), values | {"progress": progress})
            moved = "UPDATE complaints SET metadata = :fields, district = :folded WHERE id = :id"
            place = {"fields": json.dumps({"district": district}), "folded": district.lower()}
            connection.execute(text(moved), place | {"id": name})
            score_in_0001(connection, name, None)
        head = feed.head(connection)
    with open_rig(tmp_path, empty_database_url) as rig, rig.store.read() as connection:
        saran, chhapra, zone = (
            keys.find(connection, keys.digest_of(name)).scope
            for name in ("saran", "chhapra", "zone")
        )
        assert saran == chhapra
        assert {each.complaint_id for each in rig.feed(scope=saran)} >= {"same", "missed", "closed"}
        assert "missed" in {each.complaint_id for each in rig.feed(head, scope=saran)}
        assert {each.complaint_id for each in rig.feed(head)}.isdisjoint({"closed", "own"})
        assert [each.complaint_id for each in rig.feed(scope=zone)] == ["own"]
        assert rig.complaint("own").unplaced is None


def test_an_upgrade_that_is_interrupted_serves_nothing_and_goes_on(
    empty_database_url, tmp_path, monkeypatch
):
    restore(FOLDERS[0], empty_database_url, tmp_path)
    monkeypatch.setattr(upgrade, "_CHUNK", 1)
    with closing(Store(Settings.isolated(tmp_path, database_url=empty_database_url))) as store:
        store.migrate(bundled.default_spec(), bundled.default_file)
        assert upgrade._summarise_next(store)
        with pytest.raises(SetupError, match="thali migrate"):
            store.check_schema()
        upgrade.migrate(store)
        store.check_schema()
        assert list(Visitor(Rig(store)).sign_in().queue()) == ["unscored", "medium"]
