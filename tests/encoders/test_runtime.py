import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.encoders import networks
from tests.encoders.networks import FILES, SPEC, batch, build_small, cosines, expected
from thali.domain.errors import DeviceFault, SetupError
from thali.encoders.runtime import cache
from thali.encoders.runtime.devices import Device, pick_device
from thali.encoders.runtime.loading import load_runner
from thali.encoders.runtime.onnx_runner import OnnxRunner

pytestmark = pytest.mark.model

CPU = Device("cpu", 2)
START = """
import json, sys
from tests.encoders.networks import *
from thali.encoders.runtime.devices import Device
from thali.encoders.runtime.loading import load_runner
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


@pytest.fixture
def entry(first_start, tmp_path, monkeypatch):
    """A copy of that cache, for a test to spoil. An export now only copies the good entry."""
    [good] = first_start[0].glob("cache/compiled/*-build_small-*")
    monkeypatch.setenv("THALI_CACHE", str(tmp_path))
    monkeypatch.delenv("THALI_PRECISION", raising=False)

    def export(spec, files, build, folder):
        shutil.copytree(good, folder, dirs_exist_ok=True)
        (folder / "checksums.json").unlink()

    monkeypatch.setattr(cache, "export", export)
    return Path(shutil.copytree(good, tmp_path / "compiled" / good.name))


def test_two_first_starts_export_once_and_neither_imports_torch(first_start):
    _, said = first_start
    assert sum("Preparing small" in messages for _, messages in said) == 1
    for printed, _ in said:
        answer = json.loads(printed)
        assert not answer["torch"]
        assert cosines(np.array(answer["output"]), expected(batch(1))) > 0.999


def test_a_first_start_reaches_no_host_and_writes_nothing_in_the_users_home(first_start):
    """ONNX Runtime's telemetry, which Python cannot watch, begins by writing an ID there."""
    assert list((first_start[0] / "home").iterdir()) == []


def test_a_warm_start_asks_for_no_file_and_answers_any_shapes_in_order(warm):
    runner = load_runner(SPEC, CPU, {}.__getitem__, build_small)
    assert isinstance(runner, OnnxRunner)
    batches = [batch(rows, tokens, seed=rows) for rows, tokens in ((900, 40), (1, 1), (5, 9))]
    for given, output in zip(batches, runner.run(iter(batches)), strict=True):
        assert output.dtype == np.float32
        assert cosines(output, expected(given)).min() > 0.999


def test_a_lone_batch_takes_every_core_and_whole_rounds_take_one_each(warm, monkeypatch):
    runner = load_runner(SPEC, Device("cpu", 3), FILES, build_small)

    def threads(session, _):
        return session.get_session_options().intra_op_num_threads

    monkeypatch.setattr(runner, "_forward", threads)
    used = [runner.run([batch(1)] * count) for count in (0, 1, 3, 5)]
    assert used == [[], [3], [1, 1, 1], [1, 1, 1, 3, 3]]


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize(
    "name", ["network.onnx", "network.onnx.data", "reference.safetensors", "checksums.json"]
)
@pytest.mark.parametrize("spoil", [flip_a_bit, Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_damaged_entry_is_made_anew(entry, name, spoil, capsys):
    before = {file.name: file.read_bytes() for file in entry.iterdir()}
    spoil(entry / name)
    [output] = load_runner(SPEC, CPU, FILES, build_small).run([batch(3)])
    assert "its cached copy is damaged" in capsys.readouterr().err
    assert {file.name: file.read_bytes() for file in entry.iterdir()} == before
    np.testing.assert_allclose(output, expected(batch(3)), atol=1e-5)


def test_a_cache_serves_other_users_and_bears_a_stray_file(entry, capsys):
    (entry / ".DS_Store").touch()
    assert len({file.stat().st_mode for file in entry.iterdir()}) == 1
    load_runner(SPEC, CPU, FILES, build_small)
    assert "Preparing" not in capsys.readouterr().err


def test_a_damaged_cache_that_cannot_be_written_is_named_and_passed_over(entry, caplog):
    flip_a_bit(entry / "network.onnx.data")
    entry.with_name("lock").mkdir()  # unlike a permission, this stops root too
    [output] = load_runner(SPEC, CPU, FILES, build_small).run([batch(3)])
    np.testing.assert_array_equal(output, expected(batch(3)))
    assert f"{entry} is damaged or unreadable, and cannot be written" in caplog.text


def test_an_export_deletes_what_is_stale_and_nothing_else(entry):
    version, rest = entry.name.split("-", 1)
    unused, other = (f"{version}-{digit * 16}-build_small-0" for digit in "12")
    for name in (f"00000000-{rest}", "draft-killed", unused, other, "my-notes"):
        shutil.copytree(entry, entry.with_name(name))
    os.utime(entry.with_name(unused), (0, time.time() - 31 * 86_400))
    entry.with_name(f"{SPEC.fingerprint}-0123456789ab.int8").write_text("of release 0.1.0")
    shutil.rmtree(entry)
    load_runner(SPEC, CPU, FILES, build_small)
    left = {path.name for path in entry.parent.iterdir()}
    assert left - {"lock"} == {entry.name, other, "my-notes"}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("checkpoints.py", True),
        ("runtime/quantizing.py", True),
        ("image/siglip_int8.py", True),
        ("image/sample_photos.jpg", True),
        ("image/__pycache__/network.pyc", False),
    ],
)
def test_a_change_to_any_code_or_sample_photo_means_a_new_export(
    entry, tmp_path, monkeypatch, name, counts
):
    package = shutil.copytree(cache._PACKAGE, tmp_path / "encoders")
    monkeypatch.setattr(cache, "_PACKAGE", package)
    assert cache.exported_network(SPEC, FILES, build_small) == entry
    (package / name).parent.mkdir(exist_ok=True)
    with (package / name).open("ab") as file:
        file.write(b"\n")
    assert (cache.exported_network(SPEC, FILES, build_small) != entry) == counts


def test_abandoned_downloads_of_the_checkpoint_are_deleted(entry, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    ages = {
        "models--small/blobs/a.1f.incomplete": 3600,
        "models--small/blobs/b.2e.incomplete": 5,
        "models--small/blobs/c": 3600,
        "models--another--programs/blobs/d.3d.incomplete": 3600,
    }
    for name, age in ages.items():
        file = tmp_path / "hub" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (0, time.time() - age))
    load_runner(SPEC, CPU, FILES, build_small)
    assert [(tmp_path / "hub" / name).exists() for name in ages] == [False, True, True, True]


def test_int8_that_fails_the_accuracy_check_falls_back_or_if_asked_for_is_an_error(
    warm, monkeypatch, caplog
):
    runner = load_runner(SPEC, CPU, FILES, build_small, networks.build_inaccurate)
    assert (type(runner), runner.precision) == (OnnxRunner, "float32")
    assert "cannot run in int8 on ONNX Runtime: its vectors differ" in caplog.text
    monkeypatch.setenv("THALI_PRECISION", "int8")
    with pytest.raises(SetupError, match="cannot run in int8"):
        load_runner(SPEC, CPU, FILES, build_small, networks.build_inaccurate)


def test_wide_never_builds_int8(warm, monkeypatch):
    monkeypatch.setenv("THALI_PRECISION", "wide")
    runner = load_runner(SPEC, CPU, FILES, build_small, networks.build_nothing)
    assert (type(runner), runner.precision) == (OnnxRunner, "float32")


def test_a_network_that_cannot_be_exported_runs_in_torch_and_says_why(warm, caplog, capfd):
    [output] = load_runner(SPEC, CPU, FILES, networks.build_unexportable).run([batch(3)])
    np.testing.assert_array_equal(output, expected(batch(3)))
    assert "torch cannot export it" in caplog.text
    assert capfd.readouterr().err == "Preparing small for the CPU, once\n"


def test_a_failure_inside_the_runtime_is_a_device_fault(warm):
    with pytest.raises(DeviceFault):
        load_runner(SPEC, CPU, FILES, build_small).run([(np.zeros((1, 2, 3), np.float32),)])


def test_another_fingerprint_is_not_served_from_the_cache(warm):
    with pytest.raises(KeyError, match="digest"):
        load_runner(SPEC.model_copy(update={"revision": "2"}), CPU, {}.__getitem__, build_small)


def test_a_failed_export_names_its_cause_and_caches_nothing(tmp_path, monkeypatch):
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


def test_a_card_that_torch_has_no_kernels_for_means_the_cpu_and_says_why(monkeypatch, caplog):
    import torch

    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider…")

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("ctypes.CDLL", lambda name: None)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert pick_device("auto", 2) == CPU
    assert "using the CPU, not the GPU" in caplog.text
    assert "GPU 0 (CUDA error: no kernel image is available)" in caplog.text
    with pytest.raises(SetupError, match="no kernel image"):
        pick_device("cuda")
