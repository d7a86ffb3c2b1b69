"""The cache of networks compiled for this processor."""

import hashlib
import inspect
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from thali.encoders import conversion, quantizing, sample_photos, tuning
from thali.encoders.network import Builder
from thali.errors import SetupError
from thali.evidence import FileSource
from thali_schema.models import EncoderSpec


def cache_folder() -> Path:
    chosen = os.environ.get("THALI_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("thali")


def compiled_network(spec: EncoderSpec, files: FileSource, build: Builder, precision: str) -> Path:
    """The cached file, made if it is missing. Its suffix names its precision."""
    processor = tuning.this_processor(precision)
    code = [inspect.getmodule(build), conversion, quantizing, sample_photos, tuning]
    made_with = (processor, build.__qualname__, [inspect.getsource(m) for m in code if m])
    stem = f"{spec.fingerprint}-{hashlib.sha256(repr(made_with).encode()).hexdigest()[:12]}"
    folder = cache_folder() / "compiled"
    if not any(folder.glob(f"{stem}.*")):
        contents = {digest: files(digest) for digest in spec.files.values()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # One at a time on a machine, as each needs several times its model's size in memory.
            with FileLock(folder / "lock"):
                if not any(folder.glob(f"{stem}.*")):
                    _compile(spec, contents, build, processor, folder / stem)
        except OSError as error:
            raise SetupError(f"cannot write to {folder}; set THALI_CACHE: {error}") from error
    return next(folder.glob(f"{stem}.*"))


def _compile(
    spec: EncoderSpec,
    contents: dict[str, bytes],
    build: Builder,
    processor: tuning.Processor,
    target: Path,
) -> None:
    print(f"Preparing {spec.source} for this processor, once", file=sys.stderr, flush=True)
    for abandoned in target.parent.glob("draft-*"):  # by a process that was killed
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="draft-", dir=target.parent) as name:
        scratch = Path(name)
        _in_child(spec, conversion.save_graph, spec, contents, build, scratch)
        _in_child(spec, tuning.save_fastest, scratch, processor)
        [compiled] = scratch.glob(f"{tuning.COMPILED}.*")
        compiled.replace(target.with_suffix(compiled.suffix))


def _in_child(spec: EncoderSpec, step: Callable[..., None], *arguments: object) -> None:
    """Only a process that ends gives back what torch and the compiler took.

    Not multiprocessing, whose child would run the user's own script again.
    """
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((step, arguments)),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
    )
    if child.returncode:
        cause = child.stdout.decode().strip() or f"its compiler ended with code {child.returncode}"
        raise SetupError(f"cannot prepare {spec.source}: {cause}")


def _run_step() -> None:
    """The child's side. Standard output carries the cause of a failure, and nothing else."""
    try:
        with redirect_stdout(sys.stderr):
            step, arguments = pickle.load(sys.stdin.buffer)
            step(*arguments)
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    _run_step()
