"""Every process of thali that is deployed: commands, the API and the four pools.

Libraries read the variables below as they load, so they are set before any is imported.
"""

import math
import os
from contextlib import suppress
from pathlib import Path


def _cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The cores that this container may use, if it is limited to fewer than the machine's."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, then v1
        with suppress(OSError, ValueError):  # no limit is spelt "max" or -1
            quota, period = (int(n) for file in files for n in (cgroup / file).read_text().split())
            if 0 < (cores := math.ceil(quota / period)) < len(os.sched_getaffinity(0)):
                return cores
    return None


# Else numpy and torch start a thread for each core of the node, and the quota stalls them all.
if _cores := _cpu_quota():
    os.environ.setdefault("OMP_NUM_THREADS", str(_cores))
# Else numpy's threads spin after each of fusion's small products, on the encoders' cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Else torch builds some GPU kernels when they are first used, which needs a C compiler.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
# Else transformers asks a service, which nobody configured, to convert a `.bin` checkpoint.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
