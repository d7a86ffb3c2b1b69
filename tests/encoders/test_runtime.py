import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.encoders import networks
from tests.encoders.networks import FILES, SPEC, batch, build_small, cosines, expected
from thali.encoders import conversion, tuning
from thali.encoders.openvino_runner import import_openvino
from thali.encoders.runtime import Device, load_runner, pick_device
from thali.errors import DeviceFault, SetupError

CPU = Device("cpu", 2)
START = """
import json, sys
from tests.encoders.networks import *
from thali.encoders.runtime import Device, load_runner
[output] = load_runner(SPEC, Device("cpu", 1), FILES, build_small).run([batch(1)])
print(json.dumps({"output": output.tolist(), "torch": "torch" in sys.modules}))
"""
# Every Python process that starts, children included, notes a reach for the network and refuses it.
NO_NETWORK = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        open(os.path.join(os.environ["HOME"], "reached-out"), "w").close()
        raise OSError("no network")
sys.addaudithook(refuse)
"""


@pytest.fixture(scope="module")
def first_start(tmp_path_factory):
    """Two processes start at once, for a new user with an empty cache."""
    folder = tmp_path_factory.mktemp("first-start")
    (folder / "home").mkdir()
    (folder / "sitecustomize.py").write_text(NO_NETWORK)
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder / "home"),
        "THALI_CACHE": str(folder / "cache"),
        "PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parents[2])]),
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([sys.executable, "-c", START], env=settings, **pipes) for _ in "ab"]
    said = [process.communicate() for process in both]
    assert [process.returncode for process in both] == [0, 0], said
    return folder, said


@pytest.fixture
def warm(first_start, monkeypatch):
    monkeypatch.setenv("THALI_CACHE", str(first_start[0] / "cache"))
    monkeypatch.delenv("THALI_PRECISION", raising=False)


def test_two_first_starts_compile_once_and_neither_imports_torch(first_start):
    _, said = first_start
    assert sum("Preparing small" in messages for _, messages in said) == 1
    for printed, _ in said:
        answer = json.loads(printed)
        assert not answer["torch"]
        assert cosines(np.array(answer["output"]), expected(batch(1))) > 0.999


def test_a_first_start_reaches_no_host_and_writes_nothing_in_the_users_home(first_start):
    assert list((first_start[0] / "home").iterdir()) == []


def test_a_warm_start_asks_for_no_file_and_answers_any_shapes_in_order(warm):
    runner = load_runner(SPEC, CPU, {}.__getitem__, build_small)
    batches = [batch(rows, tokens, seed=rows) for rows, tokens in ((900, 40), (1, 1), (5, 9))]
    for given, output in zip(batches, runner.run(iter(batches)), strict=True):
        assert output.dtype == np.float32
        assert cosines(output, expected(given)).min() > 0.999


def test_a_failure_inside_the_runtime_is_a_device_fault(warm):
    with pytest.raises(DeviceFault):
        load_runner(SPEC, CPU, FILES, build_small).run([(np.zeros((1, 2, 3), np.float32),)])


def test_another_fingerprint_is_not_served_from_the_cache(warm):
    with pytest.raises(KeyError, match="digest"):
        load_runner(SPEC.model_copy(update={"revision": "2"}), CPU, {}.__getitem__, build_small)


def test_a_failed_conversion_names_its_cause_and_caches_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("THALI_CACHE", str(tmp_path))
    with pytest.raises(SetupError, match="cannot prepare small: the checkpoint is missing"):
        load_runner(SPEC, CPU, FILES, networks.build_nothing)
    assert {path.name for path in (tmp_path / "compiled").iterdir()} <= {"lock"}


def test_the_reference_runner_gives_exactly_what_torch_gives(monkeypatch):
    monkeypatch.setenv("THALI_PRECISION", "float32")
    [output] = load_runner(SPEC, CPU, FILES, build_small).run([batch(3)])
    np.testing.assert_array_equal(output, expected(batch(3)))


def test_an_unknown_precision_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("THALI_PRECISION", "fp8")
    with pytest.raises(SetupError, match="THALI_PRECISION is 'fp8'"):
        load_runner(SPEC, CPU, FILES, build_small)


def test_without_a_gpu_auto_means_the_cpu_and_cuda_is_refused_with_the_cause(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert pick_device("auto", 3) == Device("cpu", 3)
    with pytest.raises(SetupError, match=r"'cuda:1' cannot be used: CUDA_VISIBLE_DEVICES"):
        pick_device("cuda:1")
    with pytest.raises(SetupError, match="unknown device 'gpu'"):
        pick_device("gpu")


def test_int8_keeps_the_vectors_despite_loud_channels_and_spares_named_layers(tmp_path):
    conversion.save_graph(SPEC, {"digest": b"7"}, build_small, tmp_path)
    core = import_openvino().Core()
    graph = core.read_model(tmp_path / conversion.GRAPH)
    samples = build_small(SPEC, FILES).samples

    def rounded_layers(model):
        return sum(node.get_type_name() == "FakeQuantize" for node in model.get_ops())

    narrow = tuning.int8_graph(graph, samples, (), 8)
    assert (rounded_layers(graph), rounded_layers(narrow)) == (0, 2)
    assert rounded_layers(tuning.int8_graph(graph, samples, ["module.0/"], 8)) == 1
    # In floats, because processors without VNNI overflow in 8-bit products.
    output = core.compile_model(narrow, "CPU", {"LP_TRANSFORMS_MODE": False})(batch(50))[0]
    assert cosines(output, expected(batch(50))).min() > 0.999


def test_this_processors_own_int8_products_keep_the_vectors(tmp_path, monkeypatch):
    if not tuning.this_processor("int8").weight_bits:
        pytest.skip("this processor has no int8 products that thali uses")
    monkeypatch.setenv("THALI_CACHE", str(tmp_path))
    monkeypatch.setenv("THALI_PRECISION", "int8")
    runner = load_runner(SPEC, CPU, FILES, build_small)
    assert runner.precision == "int8"
    assert cosines(runner.run([batch(50)])[0], expected(batch(50))).min() > 0.998


@pytest.mark.parametrize(
    ("vector", "seconds", "chosen"),
    [
        ((1, 0.05), 0.6, True),
        ((1, 0.2), 0.6, False),
        ((1, 0), 0.95, False),
        ((np.nan, 0), 0, False),
    ],
)
def test_int8_is_chosen_only_if_it_is_both_close_and_clearly_faster(vector, seconds, chosen):
    wide = tuning.Trial(np.array([[1.0, 0.0]]), 1.0)
    assert tuning.Trial(np.array([vector]), seconds).is_better_than(wide) is chosen
