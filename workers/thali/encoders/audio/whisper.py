"""Whisper on CTranslate2: encodes a window of sound, names its language, and writes it down."""

import ctypes
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, files
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer as SpecialTokens
from tokenizers import Tokenizer

from thali.decoding.sound_jobs import RATE
from thali.domain.errors import DeviceFault, SetupError
from thali.domain.evidence import Floats
from thali.encoders.audio import languages
from thali.encoders.audio.converting import TOKENIZER, converted_folder
from thali.encoders.runtime.devices import Device
from thali.settings import Settings

log = logging.getLogger(__name__)

_BEAMS = 5  # they cost only a fifth more than one
_MOST_TOKENS = 440  # the decoder has 448 places, and the prompt takes some
_TIMESTAMPS = 1501  # the last tokens of the vocabulary
_CUBLAS = ("libcublasLt.so.12", "libcublas.so.12")  # torch brings version 13
# A vocabulary spells bytes as characters: printable ones as themselves, the others from 256 up.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_UNPRINTABLE = dict(enumerate((byte for byte in range(256) if byte not in _PRINTABLE), 256))


@dataclass(frozen=True, slots=True)
class Writing:
    text: str
    log_probability: float  # of the average token
    tokens: list[int]
    is_finished: bool  # Whisper ended it, and not the limit on tokens


class Whisper:
    def __init__(self, source: str, device: Device) -> None:
        if device.is_cuda and not _load_cublas():
            log.warning("transcribing on the CPU: for the GPU, pip install nvidia-cublas-cu12")
            device = Device("cpu", device.threads)
        self.precision = _precision(device)
        self._device = device
        folder = converted_folder(source, "int8" if self.precision == "int8" else "float16")
        if not (folder / TOKENIZER).exists():
            raise SetupError(f"{source} has no {TOKENIZER}: copy in that of the original model")
        kind, _, index = device.name.partition(":")
        try:
            with self._faults():
                self._model = ctranslate2.models.Whisper(
                    str(folder),
                    kind,
                    device_index=int(index or 0),
                    compute_type=self.precision,
                    intra_threads=device.threads,
                )
        except DeviceFault as error:
            if "CUDA" in str(error):
                raise
            raise SetupError(f"cannot load the speech model {source}: {error.__cause__}") from error
        if not self._model.is_multilingual:
            raise SetupError(f"{source} knows only English: choose a multilingual Whisper model")
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._features = FeatureExtractor(self._model.n_mels)
        self._banned: dict[tuple[str, bool], list[int]] = {}

    def encode(self, samples: Floats, window_seconds: float) -> Any:
        """The cost grows with the window, which is filled up with silence."""
        padded = np.pad(samples, (0, round(window_seconds * RATE) - len(samples)))
        features = np.ascontiguousarray(self._features(padded, padding=0)[None], np.float32)
        with self._faults():
            return self._model.encode(ctranslate2.StorageView.from_array(features))

    def languages(self, encoded: Any) -> dict[str, float]:
        with self._faults():
            [found] = self._model.detect_language(encoded)
        return {token.strip("<|>"): probability for token, probability in found}

    def write(
        self, encoded: Any, language: str, most_tokens: int, *, only_letters: bool
    ) -> Writing:
        special = SpecialTokens(self._tokenizer, True, "transcribe", language)
        most_tokens = min(most_tokens, _MOST_TOKENS)
        with self._faults():
            [result] = self._model.generate(
                encoded,
                [[*special.sot_sequence, special.no_timestamps]],
                beam_size=_BEAMS,
                max_length=2 * most_tokens,  # it keeps half for earlier text
                return_scores=True,
                suppress_tokens=self._banned_tokens(special, only_letters),
            )
        [tokens], [score] = result.sequences_ids, result.scores
        text = " ".join(special.decode(tokens).replace("\ufffd", "").split())
        return Writing(text, score, tokens, len(tokens) < most_tokens)

    def token_starts(
        self, encoded: Any, language: str, tokens: list[int], samples: int
    ) -> list[int]:
        """The sample at which each token is heard, going by where the decoder attends."""
        special = SpecialTokens(self._tokenizer, True, "transcribe", language)
        hop = self._features.hop_length
        with self._faults():
            [result] = self._model.align(encoded, special.sot_sequence, [tokens], samples // hop)
        first_steps = dict(reversed(result.alignments))
        return sorted(2 * hop * step for step in first_steps.values())

    def _banned_tokens(self, special: SpecialTokens, only_letters: bool) -> list[int]:
        """Other scripts, control tokens, and marks such as ♪ and [ that begin no spoken word."""
        if (key := (special.language_code, only_letters)) not in self._banned:
            allowed = languages.allowed_tokens(special.language_code, only_letters=only_letters)
            self._banned[key] = [
                number
                for number in range(special.eot)
                if not allowed.fullmatch(_as_bytes(self._tokenizer.id_to_token(number) or ""))
            ] + list(range(special.eot + 1, special.timestamp_begin + _TIMESTAMPS))
        return self._banned[key]

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, ValueError) as error:
            if "out of memory" in str(error) or "failed to allocate" in str(error).lower():
                raise MemoryError(f"{self._device.name} is out of memory") from error
            raise DeviceFault(f"{self._device.name} failed: {error}") from error


def _as_bytes(token: str) -> bytes:
    return token.translate(_UNPRINTABLE).encode("latin-1")


def _precision(device: Device) -> str:
    wanted = Settings.from_environment().precision
    if device.is_cuda:
        return "float32" if wanted == "float32" else "float16"
    return "int8" if wanted in ("auto", "int8") else "float32"


def _load_cublas() -> bool:
    """CTranslate2 asks for it by name, and so would miss the copy that pip installs."""
    installed = {}
    with suppress(PackageNotFoundError):
        installed = {file.name: str(file.locate()) for file in files("nvidia-cublas-cu12") or ()}
    try:
        for name in _CUBLAS:
            ctypes.CDLL(installed.get(name, name))
    except OSError:
        return False
    return True
