"""`thali train` and `thali models`, with the real text encoder."""

import csv
import hashlib
import json
import stat
import zipfile
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner
from sqlalchemy import select

from tests.support.commands import ROOT
from tests.support.rig import jpeg, open_rig, shared_encoder
from thali.cli.main import main
from thali.domain.errors import Conflict
from thali.domain.evidence import Content
from thali.encoders.runtime.devices import pick_device
from thali.pools.maintenance.rescoring import queue_rescoring
from thali.registry import bundled
from thali.registry.plain_cases import plain_cases
from thali.settings import sqlite_url
from thali.store import models
from thali.training.data import embedding
from thali.training.data.examples import Labelled, file_examples, labelled_examples
from thali.training.evaluation.held_out import pack_answers, stored_answers
from thali_schema.complaints import Submission
from thali_schema.db.tables import audit
from thali_schema.words import Modality, Severity

pytestmark = pytest.mark.model

DEFAULT = bundled.default_spec().name
# An office's own scale, which has little to do with the default model's.
TOPICS = {
    "P4": "worms in the {}",
    "P3": "tasty {}",
    "P2": "{} came late",
    "P1": "no salt in the {}",
}
LEVEL_OF = {"P4": "low", "P3": "medium", "P2": "high", "P1": "critical"}
DISHES = ("rice", "dal", "khichdi", "roti", "curry", "porridge", "sambar")
ROWS = [
    (f"{day}: {topic.format(dish)}", priority)
    for dish, day, (priority, topic) in product(DISHES, ("Mon", "Tue", "Fri"), TOPICS.items())
]
LABEL_MAP = ["--label-map", ",".join(f"{own}={level}" for own, level in LEVEL_OF.items())]


@pytest.fixture(scope="module", autouse=True)
def encoded(tmp_path_factory):
    """What the commands had encoded, with a vector cache of their own and shared encoders."""
    seen, folder = [], tmp_path_factory.mktemp("cache")
    plain = [case.content for case in plain_cases()]

    class Counting:
        def __init__(self, spec, device, files):
            self.spec = spec

        def encode(self, contents):
            if self.spec.modality is not Modality.METADATA:
                seen.extend(content for content in contents if content not in plain)
            return shared_encoder(self.spec).encode(contents)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedding, "load_encoder", Counting)
        patch.setattr(embedding, "cache_folder", lambda: folder)
        yield seen


def run(home, *args, url=None):
    env = {"THALI_HOME": str(home), "THALI_DATABASE_URL": url, "THALI_DEVICE": "cpu"}
    return CliRunner().invoke(main, list(map(str, args)), env=env, catch_exceptions=False)


def active(home):
    listed = json.loads(run(home, "models", "list", "--json").stdout)
    return next(model["name"] for model in listed if model["active"])


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """A home with a model trained on a file, which is also exported."""
    home = tmp_path_factory.mktemp("office")
    with (home / "labels.csv").open("w", newline="") as file:
        rows = [(text, priority, f"call-{n}", "Saran") for n, (text, priority) in enumerate(ROWS)]
        header = ("text", "severity", "call", "district")
        csv.writer(file).writerows([header, *rows, ("no milk", "P9", "call-x", "Saran")])
    options = ["--name", "mine", "--strategy", "stacking", "--html", home / "report.html"]
    done = run(home, "train", home / "labels.csv", *options, *LABEL_MAP)
    assert run(home, "models", "export", "mine", home / "mine.thali").exit_code == 0
    return home, done


def test_training_on_a_file_reports_what_it_left_out_and_promotes_nothing(office):
    home, done = office
    assert done.exit_code == 1
    assert "line 86: refused: the severity 'P9'" in done.stderr
    assert "The field 'call' is left out: it is an identifier" in done.stdout
    assert done.stdout.startswith(f"The new model is better than {DEFAULT}")
    assert "mine: training report" in (home / "report.html").read_text()
    assert run(home, "models", "show", "mine").stdout == done.stdout
    report = json.loads(run(home, "models", "show", "mine", "--json").stdout)
    assert report["quality"]["macro_f1"]["value"] > 0.9
    assert active(home) == DEFAULT


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["train", "--name", "mine"], "a model named 'mine' exists"),
        (["train", "--name", "../up"], "a model's name has"),
        (["train", "--name", "new"], "no stored complaint has a label"),
        (["train", "--name", "new", "--label-map", "P1=grave"], "write YOURS=LEVEL"),
        (["models", "promote", "yours"], "no model is named 'yours'"),
        (["models", "promote", "mine"], "fails plain cases ("),
        (["models", "rollback"], "no model was active before"),
    ],
)
def test_a_command_that_cannot_be_done_says_why(office, args, cause):
    done = run(office[0], *args)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_model_on_another_scale_must_be_forced_and_the_default_then_fails_on_its_labels(
    office, tmp_path, encoded
):
    on = ["--on", office[0] / "labels.csv", *LABEL_MAP, "--label-map", "P9=low"]
    encoded.clear()
    imported = run(tmp_path, "models", "import", office[0] / "mine.thali", "--name", "theirs")
    assert imported.exit_code == 0
    compared = run(tmp_path, "models", "compare", "theirs", *on).stdout
    assert "theirs learnt from 84 of them" in compared
    assert "would change level" in compared
    assert "plain case that it fails" in compared
    assert run(tmp_path, "models", "promote", "theirs", *on).exit_code == 2
    run(tmp_path, "models", "promote", "theirs", "--force")
    refused = run(tmp_path, "models", "promote", DEFAULT, *on)
    assert (refused.exit_code, active(tmp_path)) == (2, "theirs")
    assert "worse on critical recall" in refused.stderr
    run(tmp_path, "models", "promote", DEFAULT, "--force")
    for expected in (DEFAULT, "theirs", DEFAULT):
        assert active(tmp_path) == expected
        run(tmp_path, "models", "rollback")
    assert [content.text for content in encoded] == ["no milk"]  # the rest came from the cache


def test_a_few_sane_labels_are_enough_to_promote_and_harmful_ones_are_refused(tmp_path):
    def promoted(name, levels, *options):
        with (tmp_path / "few.csv").open("w", newline="") as file:
            rows = [(text, levels[priority], "Saran") for text, priority in ROWS[:60]]
            csv.writer(file).writerows([("text", "severity", "district"), *rows])
        run(tmp_path, "train", tmp_path / "few.csv", "--name", name, *options)
        return run(tmp_path, "models", "promote", name)

    sane = {"P4": "high", "P3": "low", "P2": "medium", "P1": "medium"}
    harmful = promoted("harmful", sane | {"P3": "critical"}, "--from-scratch")
    assert (harmful.exit_code, active(tmp_path)) == (2, DEFAULT)
    assert "fails plain cases" in harmful.stderr
    failed = json.loads(run(tmp_path, "models", "compare", "harmful", "--json").stdout)
    assert failed["failed_plain_cases"]["a meal photo with praise and a place"] == "critical"
    again = json.loads(run(tmp_path, "models", "compare", "harmful", "harmful", "--json").stdout)
    assert again["verdict"] == "no worse"  # the old model's failures excuse the new one's
    assert (promoted("sane", sane).exit_code, active(tmp_path)) == (0, "sane")


def other_weights(members, spec):
    content = b"\x80\x04}\x94."  # an empty pickle
    spec["files"]["fusion.safetensors"] = digest = hashlib.sha256(content).hexdigest()
    members[f"files/{digest}"] = content


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members, spec: members.popitem(), "not a whole exported model"),
        (lambda members, spec: members.update({max(members): b"x"}), "is damaged"),
        (lambda members, spec: spec.pop("kind"), "kind: Field required"),
        (lambda members, spec: spec["encoders"].pop("image"), "one encoder for each modality"),
        (lambda members, spec: spec["options"].update(strategy="gated"), "cannot be loaded"),
        (other_weights, "cannot be loaded"),
    ],
)
def test_a_broken_export_is_refused(office, tmp_path, change, cause):
    with zipfile.ZipFile(office[0] / "mine.thali") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    spec = json.loads(members.pop("model.json"))
    change(members, spec)
    with zipfile.ZipFile(tmp_path / "broken", "w") as archive:
        for name, content in {**members, "model.json": json.dumps(spec)}.items():
            archive.writestr(name, content)
    done = run(office[0], "models", "import", tmp_path / "broken", "--name", "broken")
    assert done.exit_code == 2
    assert cause in done.stderr
    assert "broken" not in run(office[0], "models", "list").stdout


def test_stored_labels_train_a_model_that_running_workers_take_up(tmp_path, postgres, encoded):
    url = postgres.new_database()
    with open_rig(tmp_path, url) as rig:
        for n, (text, _) in enumerate(ROWS):
            rig.send(f"c{n}", text=text)
        rig.send("same", text="The dal was fine. Worms in the rice", metadata={"children_ill": 9})
        rig.send("new", text="Wed: no salt in the upma")
        rig.work()
        for n, (_, priority) in enumerate(ROWS):
            rig.label(f"c{n}", LEVEL_OF[priority])
        encoded.clear()
        run(tmp_path, "train", "--name", "local", "--strategy", "average", url=url)
        compared = json.loads(run(tmp_path, "models", "compare", "local", "--json", url=url).stdout)
        assert "new" in [change["complaint_id"] for change in compared["changes"]]
        assert run(tmp_path, "models", "promote", "local", "--force", url=url).exit_code == 0
        assert not encoded

        queue_rescoring(rig.store)
        rig.work("fusion")
        new = rig.result("new")
        assert (new.revision, new.severity, new.model) == (2, "critical", "local")
        assert rig.result("same").severity == "critical"

        run(tmp_path, "models", "rollback", url=url)
        queue_rescoring(rig.store)
        rig.work("fusion")
        assert (rig.result("new").revision, rig.result("new").model) == (3, DEFAULT)
        with rig.store.read() as connection:
            actions = list(connection.scalars(select(audit.c.action)))
        assert actions == ["label"] * len(ROWS) + ["promote", "rollback"]


def test_a_complaint_is_recognised_by_its_photo_whether_stored_or_in_a_file(tmp_path):
    photos = [(ROOT / "docs/examples/photos" / n).read_bytes() for n in ("meal.jpg", "plate.jpg")]
    arguments = bundled.default_spec().encoders, bundled.default_file, pick_device("cpu")
    rows = [Labelled(Submission(text="See photo", photos=[p]), Severity.LOW) for p in photos]
    learnt = pack_answers(list(file_examples(rows, *arguments)), np.array([0, 2]))
    with open_rig(tmp_path, sqlite_url(tmp_path)) as rig:
        rig.send("a", text="See photo", photos=photos[1:])
        rig.work()
        rig.label("a", "low")
        stored = labelled_examples(rig.store, *arguments, lambda examples, *_: examples)
    assert stored_answers(learnt, stored) == [2]


def test_a_promotion_judged_against_a_model_that_has_since_gone_is_refused(tmp_path):
    with open_rig(tmp_path, sqlite_url(tmp_path)) as rig:
        rig.promote("second")
        with pytest.raises(Conflict, match="meanwhile"), rig.store.write() as connection:
            models.promote(connection, DEFAULT, "first", "officer", "better")
        with rig.store.read() as connection:
            assert models.active(connection).name == "second"


def test_the_cache_is_private_and_gives_what_the_encoders_gave(encoded):
    contents = [Content("Cold rice. No egg.", {}, [jpeg(), b"not a photo"]), Content("Cold rice.")]
    arguments = bundled.default_spec().encoders, bundled.default_file, pick_device("cpu")
    plain = list(embedding.Embedder(*arguments).embed(contents))
    list(embedding.CachingEmbedder(*arguments).embed(contents))
    encoded.clear()
    cached = list(embedding.CachingEmbedder(*arguments).embed(contents))
    assert not encoded
    for made, kept in zip(plain, cached, strict=True):
        for modality, part in made.embeddings.items():
            again = kept.embeddings[modality]
            assert again.vectors == pytest.approx(part.vectors, abs=1e-2)
            assert list(again.spans) == list(part.spans)
            assert [photo.error for photo in again.photos] == [photo.error for photo in part.photos]
    [file] = embedding.cache_folder().glob("*/vectors.db")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert b"Cold rice" not in file.read_bytes()
