"""The real vision tower on its fast path, and the default model's reading of its vectors."""

import csv
from collections import Counter, defaultdict

import numpy as np
import onnx
import pytest

from benchmarks import accuracy
from benchmarks.stock_encoders import StockImageEncoder
from tests.support.rig import sentences
from thali.domain.errors import SetupError
from thali.domain.evidence import Content, Embedding, Evidence
from thali.encoders.image.network import build_siglip_int8
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.cache import exported_network
from thali.encoders.runtime.devices import pick_device
from thali.fusion.default.scorer import DefaultScorer
from thali.registry.bundled import default_file, default_spec
from thali_schema.words import Modality

pytestmark = pytest.mark.model

SPEC = default_spec().encoders[Modality.IMAGE]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(SPEC, pick_device(), default_file)


@pytest.fixture(scope="module")
def sample(shared_data):
    """The first ten photos of each kind, and some at the sizes that are decoded reduced."""
    paths = defaultdict(list)
    with (shared_data / "food-photos" / "complaints.csv").open() as file:
        for row in csv.DictReader(file):
            paths[row["shows"]].append(shared_data / "food-photos" / row["photo"])
    paths["home_cooking"] = sorted(shared_data.glob("bench-photos/*/*"))[::4]
    return {kind: [Content(photos=[p.read_bytes()]) for p in paths[kind][:10]] for kind in paths}


@pytest.fixture(scope="module")
def embedded(encoder, sample):
    return {kind: encoder.encode(contents) for kind, contents in sample.items()}


def verdicts(embeddings):
    scorer = DefaultScorer(default_spec(), default_file)
    return scorer.score([Evidence({Modality.IMAGE: each}, Content()) for each in embeddings])


def test_on_a_cpu_the_products_that_run_are_int8():
    assert load_encoder(SPEC, pick_device("cpu"), default_file).runner.precision == "int8"
    entry = exported_network(SPEC, default_file, build_siglip_int8)
    graph = onnx.load(entry / "network.onnx", load_external_data=False).graph
    kinds = Counter(node.op_type for node in graph.node)
    # Twelve blocks of six, less the one that stays in float32.
    assert kinds["DynamicQuantizeMatMul"] + kinds["MatMulIntegerToFloat"] == 71


def test_the_fast_path_passes_the_accuracy_check_against_plain_transformers(sample, embedded):
    contents, fast = ([x for kind in sample for x in side[kind][:2]] for side in (sample, embedded))
    reference = StockImageEncoder(SPEC).encode(contents)
    assert accuracy.agreement(Modality.IMAGE, contents, fast, reference).passes
    assert not accuracy.agreement(Modality.IMAGE, contents, fast, reference[::-1]).passes


@pytest.mark.parametrize(
    ("kind", "levels", "least"),
    [
        ("spoiled", {"high", "critical"}, 9),
        ("meal_ok", {"low", "medium"}, 10),
        ("fresh_produce", {"low", "medium"}, 9),
        ("irrelevant", {None}, 9),
        ("home_cooking", {"low", "medium"}, 7),
    ],
)
def test_real_photos_get_the_levels_that_they_show(embedded, kind, levels, least):
    assert sum(verdict.severity in levels for verdict in verdicts(embedded[kind])) >= least


def test_the_worst_photo_counts_and_gives_the_reason(embedded):
    three = [embedded[kind][0].vectors for kind in ("meal_ok", "spoiled", "irrelevant")]
    together, alone = verdicts([Embedding(np.concatenate(three)), Embedding(three[1])])
    assert together.severity == "high"
    assert together.probabilities == alone.probabilities
    assert sentences(together)[0].endswith(("rotten food", "mouldy food"))


def test_a_bad_photo_fails_alone_and_the_others_keep_their_rows(encoder, sample, embedded):
    meal, spoiled = sample["meal_ok"][0].photos[0], sample["spoiled"][0].photos[0]
    parts = [[b"not a photo", meal], [meal[: meal.rindex(b"\xff\xda") + 20]], [], [spoiled]]
    mixed, cut_short, empty, good = encoder.encode([Content(photos=part) for part in parts])
    assert "not a JPEG" in mixed.photos[0].error
    assert mixed.photos[1].error is None
    assert mixed.photos[1].fields["photo_sharpness"] > 0
    assert "cut short" in cut_short.photos[0].error
    assert cut_short.vectors.shape == empty.vectors.shape == (0, 768)
    np.testing.assert_allclose(mixed.vectors, embedded["meal_ok"][0].vectors, atol=2e-3)
    np.testing.assert_allclose(good.vectors, embedded["spoiled"][0].vectors, atol=2e-3)


def test_a_kind_of_encoder_from_a_later_version_is_refused_by_name():
    with pytest.raises(SetupError, match="kind 'hologram'"):
        load_encoder(SPEC.model_copy(update={"kind": "hologram"}), pick_device("cpu"), default_file)
