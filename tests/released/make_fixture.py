"""Saves what this release stores, for every later one to open.

Run `python -m tests.released.make_fixture` once for each new schema or model format. Never change
or delete a folder that it has made.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.rig import OFFICER, Rig, jpeg
from tests.support.servers import Postgres
from tests.support.voice import spoken
from thali.encoders.runtime.devices import pick_device
from thali.pipeline import amend
from thali.registry import bundled
from thali.registry.archive import write_archive
from thali.settings import Settings, sqlite_url
from thali.store import keys
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali.training.data.examples import Labelled, file_examples
from thali.training.fusion.trainer import Trained, TrainingConfig, train_model
from thali.triage.incidents import actions, listing
from thali_schema.cases import Action
from thali_schema.complaints import Edit, Labelling, Submission
from thali_schema.db.migrate import HEAD
from thali_schema.incidents import IncidentFilter
from thali_schema.words import Modality, Severity


def small_model() -> Trained:
    """It learns from one field, and leaves the text adapter out, to keep the files small."""
    encoders = dict(bundled.default_spec().encoders)
    encoders[Modality.TEXT] = encoders[Modality.TEXT].model_copy(update={"files": {}})
    kinds = [("works", Severity.LOW), ("broken", Severity.HIGH)]
    rows = [
        Labelled(Submission(id=n, metadata={"fridge": kinds[n % 2][0]}), kinds[n % 2][1])
        for n in range(60)
    ]
    examples = list(file_examples(rows, encoders, bytes, pick_device("cpu")))
    return train_model(
        "fridges", examples, encoders, bytes, TrainingConfig("concat", keep=["fridge"])
    )


def fill(url: str, model: Trained) -> dict[str, object]:
    with closing(Store(Settings.isolated(Path(), database_url=url))) as store:
        store.migrate(model.spec, model.files)
        rig = Rig(store)
        place = {"state": "Bihar", "district": "Saran", "school_id": "09150101001"}
        rig.send(
            "whole/१", text="दाल ठंडी थी", photos=[jpeg()], metadata={**place, "fridge": "works"}
        )
        rig.send("whole/१", messages=[{"text": "namaste sir"}], audio=[spoken("रोटी भी ठंडी थी")])
        rig.send("erased", metadata={"fridge": "works"})
        rig.work()
        amend.edit(store, rig.wake, OFFICER, "whole/१", Edit(metadata={"fridge": "broken"}))
        rig.work()
        amend.label(store, OFFICER, "whole/१", Labelling(severity=Severity.MEDIUM, note="visited"))
        rig.act("whole/१", "acknowledge", note="on my way")
        rig.send("hungry", metadata={"school_id": "7", "days_without_meal": 4})
        rig.label("hungry", "high")
        with store.write() as connection:
            found = listing.most_urgent(connection, EVERYWHERE, IncidentFilter(), 1)
            [incident] = listing.describe(connection, EVERYWHERE, found).values()
            closing_it = Action(action="close", seen=incident.version, note="rice delivered")
            actions.act(connection, OFFICER, incident.id, closing_it)
            _, incident = listing.one(connection, incident.id, EVERYWHERE)
        amend.erase(store, OFFICER, "erased")
        rig.send("pending", metadata={"fridge": "broken"})
        with store.write() as connection:
            key = keys.create(connection, OFFICER)
        return {
            "key_digest": keys.digest_of(key),
            "complaint": rig.complaint("whole/१").model_dump(mode="json"),
            "incidents": [incident.model_dump(mode="json")],
            "feed": [result.model_dump(mode="json") for result in rig.feed()],
        }


def main() -> None:
    folder = Path(__file__).with_name(HEAD)
    folder.mkdir()
    model, expected = small_model(), {}
    write_archive(folder / "model.thali", model.spec, model.files)
    with tempfile.TemporaryDirectory() as home:
        expected["sqlite"] = fill(sqlite_url(Path(home)), model)
        with closing(sqlite3.connect(Path(home, "thali.db"))) as database:
            database.execute("VACUUM INTO ?", [f"{home}/copy.db"])
        (folder / "sqlite.db.gz").write_bytes(gzip.compress(Path(home, "copy.db").read_bytes()))
    with Postgres() as postgres:
        expected["postgres"] = fill(url := postgres.new_database(), model)
        dump = [postgres.programs / "pg_dump", "--no-owner", "--inserts", url]
        statements = subprocess.run(dump, check=True, capture_output=True).stdout.splitlines(True)
        plain = b"".join(line for line in statements if not line.startswith(b"\\"))
        (folder / "postgres.sql.gz").write_bytes(gzip.compress(plain))
    (folder / "expected.json").write_text(
        json.dumps(expected, indent=1, ensure_ascii=False), "utf-8"
    )


if __name__ == "__main__":
    main()
