"""Finds a Whisper checkpoint, and converts it once into CTranslate2's format."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path

from thali.domain.errors import SetupError
from thali.encoders.runtime import cache
from thali.settings import DEFAULT_SPEECH_MODEL
from thali_schema.models import file_digest

TOKENIZER = "tokenizer.json"
_WEIGHTS = "model.bin"
_REVISIONS = {DEFAULT_SPEECH_MODEL: "41f01f3fe87f28c78e2fbf8b568835947dd65ed9"}
_VERSION = "00000001"  # raise it when a conversion would come out differently
# Only the first kind of weights that a repository has is downloaded.
_HUB_WEIGHTS = (_WEIGHTS, "model.safetensors", "model-*.safetensors", "pytorch_model*.bin")


def converted_folder(source: str, precision: str) -> Path:
    """A folder that CTranslate2 loads. Once it is in the cache, the hub is not asked again."""
    if (folder := Path(source).expanduser()).is_dir():
        if (folder / _WEIGHTS).exists():
            return folder
        source, revision = str(folder.resolve()), ""
        files = sorted(path for path in folder.iterdir() if path.is_file())
        identity = [(path.name, path.stat().st_size, path.stat().st_mtime) for path in files]
    else:
        source, _, revision = source.partition("@")
        revision, identity = revision or _REVISIONS.get(source, "main"), []
    fingerprint = file_digest(json.dumps([source, revision, identity]).encode())[:16]
    entry = cache.cache_folder() / "speech" / f"{_VERSION}-{fingerprint}-{precision}"
    if not cache.is_ready(entry):
        cache.delete_partial_downloads(source)
        cache.make(entry, source, "voice notes", partial(_convert, source, revision, precision))
    return entry


def _convert(source: str, revision: str, precision: str, folder: Path) -> None:
    """In a child process, so that torch's memory is freed after."""
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, source, revision, precision, folder],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"},
    )
    if child.returncode:
        cause = child.stdout.decode().strip() or (
            f"its converter ended with code {child.returncode}; if memory ran out, give it more, "
            "or share the cache of a larger machine"
        )
        raise SetupError(f"cannot prepare the speech model {source}: {cause}")


def _download(name: str, revision: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    for weights in _HUB_WEIGHTS:
        try:
            wanted = ["*.json", "*.txt", weights]
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
        except Exception as error:  # the hub's and the network's errors share no base class
            raise SetupError(
                f"it is no folder here, and the hub does not give it ({_first_line(error)}); "
                f"check the name, or {cache.OFFLINE_HINT}"
            ) from error
        if any(folder.glob(weights)):
            return folder
    raise SetupError("it has no weights in transformers' or CTranslate2's format")


def _convert_here(source: str, revision: str, precision: str, folder: Path) -> None:
    checkpoint = _download(source, revision) if revision else Path(source)
    if (checkpoint / _WEIGHTS).exists():
        for path in checkpoint.iterdir():
            if path.is_file():
                shutil.copyfile(path, folder / path.name)
        return

    from ctranslate2.converters import TransformersConverter
    from transformers import AutoConfig, AutoTokenizer
    from transformers.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    kind = AutoConfig.from_pretrained(checkpoint, trust_remote_code=False).model_type
    if kind != "whisper":
        raise SetupError(f"it is a {kind} model, and only Whisper models can be used")
    TransformersConverter(str(checkpoint)).convert(str(folder), quantization=precision, force=True)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    # Checkpoints that were tuned with an older transformers do not list their languages.
    config = json.loads((folder / "config.json").read_bytes())
    if not config["lang_ids"]:
        vocabulary = tokenizer.get_vocab()
        before, after = vocabulary["<|startoftranscript|>"], vocabulary["<|translate|>"]
        config["lang_ids"] = list(range(before + 1, after))
        (folder / "config.json").write_text(json.dumps(config))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _run_as_child(source: str, revision: str, precision: str, folder: str) -> None:
    """Standard output carries the cause of a failure, and nothing else."""
    try:
        with redirect_stdout(sys.stderr):
            _convert_here(source, revision, precision, Path(folder))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:
        with suppress(OSError):  # the parent may have been killed
            os.write(sys.stdout.fileno(), _first_line(error).encode())
        sys.exit(1)


if __name__ == "__main__":
    _run_as_child(*sys.argv[1:])
