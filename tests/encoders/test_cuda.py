from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.encoders.networks import (
    FILES,
    SPEC,
    batch,
    build_overflowing,
    build_replayable,
    build_small,
    cosines,
    expected,
)
from thali.domain.errors import DeviceFault, SetupError
from thali.encoders.runtime.devices import pick_device
from thali.encoders.runtime.loading import load_runner

pytestmark = pytest.mark.model


@pytest.fixture
def gpu():
    try:
        return pick_device("cuda")
    except SetupError as error:
        pytest.skip(str(error))


def test_auto_takes_the_gpu_and_a_missing_card_is_named(gpu):
    assert pick_device("auto").name == "cuda:0"
    with pytest.raises(SetupError, match="numbered 0 to"):
        pick_device("cuda:99")


@pytest.mark.parametrize("build", [build_small, build_replayable])
def test_two_pools_on_one_gpu_each_match_float32_whatever_came_before(gpu, build):
    batches = [batch(rows, seed=seed) for seed, rows in enumerate([8, 5, 8, 1, 7, 33, 3] * 5)]
    runners = [load_runner(SPEC, gpu, FILES, build) for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        answers = list(threads.map(lambda runner: runner.run(iter(batches)), runners))
    for outputs in answers:
        for given, output in zip(batches, outputs, strict=True):
            assert output.dtype == np.float32
            assert cosines(output, expected(given)).min() > 0.9999


@pytest.mark.parametrize("build", [build_small, build_replayable])
def test_a_batch_that_does_not_fit_is_a_memory_error_and_a_smaller_one_then_runs(gpu, build):
    import torch

    runner = load_runner(SPEC, gpu, FILES, build)
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 256 * 2**20
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(MemoryError):
            runner.run([batch(200_000)])
        assert cosines(runner.run([batch(2)])[0], expected(batch(2))).min() > 0.9999
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_any_other_failure_is_a_device_fault(gpu):
    with pytest.raises(DeviceFault, match="cuda:0"):
        load_runner(SPEC, gpu, FILES, build_small).run([(np.zeros((1, 2, 3), np.float32),)])


def test_a_network_that_overflows_in_half_precision_runs_in_float32(gpu):
    runner = load_runner(SPEC, gpu, FILES, build_overflowing)
    assert runner.precision == "float32"
    assert np.isfinite(runner.run([batch(5)])[0]).all()
