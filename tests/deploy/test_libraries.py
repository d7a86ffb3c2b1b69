"""What thali tells its libraries, so that they behave in a container."""

import os

import pytest

import thali
from thali.encoders.runtime.devices import pick_device


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "9900000 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ({}, None),
    ],
)
def test_a_containers_cpu_quota_is_read(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert thali._cpu_quota(tmp_path) == cores


def test_every_command_takes_its_threads_from_the_setting(monkeypatch):
    monkeypatch.setenv("THALI_THREADS", "7")
    assert (pick_device("cpu").threads, pick_device("cpu", 3).threads) == (7, 3)


@pytest.mark.model
def test_torch_compiles_no_kernel_of_its_own():
    utils = pytest.importorskip("torch._native.common_utils")
    assert utils.check_native_jit_disabled()


@pytest.mark.model
def test_a_bin_checkpoint_of_the_hub_is_sent_to_no_conversion_service(monkeypatch):
    from transformers import modeling_utils

    def only_bin(_, name, **__):
        return name if name == "pytorch_model.bin" else None

    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    monkeypatch.setattr(modeling_utils, "cached_file", only_bin)
    monkeypatch.setattr(modeling_utils, "has_file", lambda *_, **__: False)
    monkeypatch.setattr(modeling_utils, "Thread", lambda **_: pytest.fail("it asked the service"))
    unused = dict.fromkeys(("variant", "gguf_file", "use_safetensors", "user_agent"))
    files, _ = modeling_utils._get_resolved_checkpoint_files(
        "someone/model", is_remote_code=False, **unused
    )
    assert files == ["pytorch_model.bin"]
