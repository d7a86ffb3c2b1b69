"""Where an encoder runs, and on how many threads."""

import ctypes
import logging
import os
import re
from dataclasses import dataclass

from thali.domain.errors import SetupError
from thali.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Device:
    name: str  # "cpu" or "cuda:N"
    threads: int  # they run the network on a CPU, and decode photos for a GPU

    @property
    def is_cuda(self) -> bool:
        return self.name != "cpu"


def pick_device(requested: str | None = None, threads: int | None = None) -> Device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`. By default, one thread per usable core."""
    requested = requested or Settings.from_environment().device
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", requested):
        raise SetupError(f"unknown device '{requested}': use auto, cpu, cuda or cuda:N")
    if threads is None:
        threads = Settings.from_environment().threads
    if threads is None:
        from joblib import cpu_count  # unlike os.cpu_count, it knows a container's quota

        threads = int(cpu_count())
    if threads < 1:
        raise SetupError(f"an encoder needs at least one thread, not {threads}")
    if requested == "cpu":
        return Device("cpu", threads)
    index = int(requested.partition(":")[2] or 0)
    absent = _why_no_gpu()
    cause = absent or _why_unusable(index)
    if cause is None:
        import torch

        # cuDNN's attention plans anew for each shape, which costs far more than a batch of texts.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return Device(f"cuda:{index}", threads)
    if requested == "auto":
        if not absent:
            log.warning("using the CPU, not the GPU: %s", cause)
        return Device("cpu", threads)
    raise SetupError(f"device '{requested}' cannot be used: {cause}")


def _why_no_gpu() -> str | None:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides every GPU"
    try:  # spares a machine with no driver the seconds that importing torch takes
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed, or this container was given no GPU"
    return None


def _why_unusable(index: int) -> str | None:
    import torch

    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        return f"torch {torch.__version__} was built without CUDA"
    if not torch.cuda.is_available():
        return f"the NVIDIA driver offers no GPU that CUDA {torch.version.cuda} can use"
    if index >= (count := torch.cuda.device_count()):
        return f"the GPUs here are numbered 0 to {count - 1}"
    try:  # torch calls a card available even if this build has no kernels for it
        probe = torch.ones(8, 8, dtype=torch.float16, device=f"cuda:{index}")
        (probe @ probe).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on GPU {index} ({cause})"
    return None
