"""The cache of networks compiled for this processor."""

import hashlib
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from thali.encoders.network import Builder
from thali.encoders.openvino_runner import import_openvino
from thali.errors import SetupError
from thali.evidence import FileSource
from thali_schema.models import EncoderSpec

_CONVERTER = Path(__file__).with_name("conversion.py")


def cache_folder() -> Path:
    chosen = os.environ.get("THALI_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("thali")


def compiled_network(spec: EncoderSpec, files: FileSource, build: Builder) -> Path:
    """The cached file, made if it is missing. Its suffix names its precision."""
    openvino = import_openvino()
    core = openvino.Core()
    has_bfloat16 = core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
    precision = "bfloat16" if has_bfloat16 else "float32"
    made_with = (
        openvino.get_version(),
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
        build.__qualname__,
        Path(inspect.getfile(build)).read_bytes(),
        _CONVERTER.read_bytes(),
    )
    key = hashlib.sha256(repr(made_with).encode()).hexdigest()[:12]
    folder = cache_folder() / "compiled"
    target = folder / f"{spec.fingerprint}-{key}.{precision}"
    if not target.exists():
        contents = {digest: files(digest) for digest in spec.files.values()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # One at a time on a machine, as each conversion needs several times its model's size.
            with FileLock(folder / "lock"):
                if not target.exists():
                    _convert_in_child(spec, contents, build, target)
        except OSError as error:
            raise SetupError(f"cannot write to {folder}; set THALI_CACHE: {error}") from error
    return target


def _convert_in_child(
    spec: EncoderSpec, contents: dict[str, bytes], build: Builder, target: Path
) -> None:
    """A child gives back all that torch and the converter took; this process never could."""
    print(f"Preparing {spec.source} for this processor, once", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        child = subprocess.run(
            [sys.executable, "-P", "-m", "thali.encoders.conversion"],
            input=pickle.dumps((spec, contents, build, draft)),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        if child.returncode:
            cause = child.stdout.decode().strip() or f"it ended with code {child.returncode}"
            raise SetupError(f"cannot prepare {spec.source}: {cause}")
        draft.replace(target)
