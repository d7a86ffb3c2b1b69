"""A real, small Whisper: what it hears, and how it is found, converted and kept."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import regex

from tests.support import sounds
from thali.domain.errors import DeviceFault, SetupError
from thali.encoders.audio import converting, load_transcriber, whisper
from thali.encoders.runtime.devices import Device

pytestmark = pytest.mark.model
SOURCE, CPU = sounds.SMALL_WHISPER, Device("cpu", 1)


@pytest.fixture(scope="module")
def transcriber():
    return load_transcriber(SOURCE, CPU)


@pytest.fixture
def converted():
    return converting.converted_folder(SOURCE, "int8")


def test_english_is_written_down(transcriber):
    said = transcriber.transcribe(sounds.note("m4a", sounds.voice("church")))
    assert "abandoned church" in said.text
    assert (said.language, said.is_doubtful, transcriber.precision) == ("en", False, "int8")


def test_hindi_comes_out_in_devanagari_even_from_a_model_that_prefers_urdu(transcriber):
    said = transcriber.transcribe(sounds.note("amr"))
    assert said.language == "hi" and len(regex.findall(r"\p{Devanagari}", said.text)) > 10
    assert not regex.search(r"[\p{Latin}\p{Arabic}]", said.text)


def test_a_long_note_keeps_every_sentence_and_a_soft_one_after_a_long_pause(transcriber):
    pair = [sounds.voice("church"), sounds.voice("telephone")]
    parts = [*pair * 4, sounds.noise(35, 0.001), pair[1] / 15]
    text = transcriber.transcribe(sounds.note("wav", np.concatenate(parts))).text
    assert regex.findall("church|electricity", text) == ["church", "electricity"] * 4 + [
        "electricity"
    ]


def test_a_converted_folder_is_used_as_it_is_and_its_faults_are_named(converted, tmp_path):
    folder = shutil.copytree(converted, tmp_path / "mine")
    assert load_transcriber(str(folder), CPU).transcribe(sounds.note()).language == "hi"
    (folder / "model.bin").write_bytes(b"cut")
    with pytest.raises(SetupError, match="cannot load the speech model"):
        load_transcriber(str(folder), CPU)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(SetupError, match=r"has no tokenizer\.json"):
        load_transcriber(str(folder), CPU)


def test_a_checkpoint_that_an_older_transformers_saved_still_tells_languages(tmp_path, monkeypatch):
    monkeypatch.setenv("THALI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("THALI_PRECISION", "wide")
    newer = shutil.ignore_patterns("generation_config.json", "tokenizer.json")
    folder = shutil.copytree(converting._download(SOURCE, "main"), tmp_path / "old", ignore=newer)
    transcriber = load_transcriber(str(folder), CPU)
    said = transcriber.transcribe(sounds.note("ogg", sounds.voice("telephone")))
    assert (transcriber.precision, said.language) == ("float32", "en")
    assert "electricity" in said.text


def test_a_folder_is_converted_once_and_again_after_a_kill_damage_or_a_change(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("THALI_CACHE", str(tmp_path / "cache"))
    (weights := tmp_path / "mine" / "model.safetensors").parent.mkdir()
    weights.write_text("first")
    (left_by_a_kill := tmp_path / "cache" / "speech" / "draft-1").mkdir(parents=True)
    made = []

    def convert(source, revision, precision, folder):
        made.append(shutil.copy(weights, folder / "model.bin"))

    def prepare(_=None):
        return converting.converted_folder(str(weights.parent), "int8") / "model.bin"

    monkeypatch.setattr(converting, "_convert", convert)
    with ThreadPoolExecutor(2) as threads:
        [model] = set(threads.map(prepare, range(2)))
    assert len(made) == 1 and not left_by_a_kill.exists()
    model.write_text("damaged")
    assert prepare().read_text() == "first"
    weights.write_text("second")
    assert prepare().read_text() == "second"


def test_a_model_that_cannot_be_had_names_the_cure(tmp_path, monkeypatch):
    monkeypatch.setenv("THALI_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(SetupError, match=r"nobody/whisper: it is no folder.*thali fetch"):
        load_transcriber("nobody/whisper", CPU)


def test_a_gpu_without_its_library_leaves_the_work_to_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(whisper, "_CUBLAS", ("libnone.so.12",))
    assert load_transcriber(SOURCE, Device("cuda:0", 1)).precision == "int8"
    assert "pip install nvidia-cublas-cu12" in caplog.text


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("CUDA failed with error out of memory", MemoryError),
        ("CUDA failed with error unspecified launch failure", DeviceFault),
    ],
)
def test_a_broken_machine_is_not_blamed_on_the_note(transcriber, monkeypatch, message, raised):
    def fail(_):
        raise RuntimeError(message)

    monkeypatch.setattr(transcriber._whisper, "_model", SimpleNamespace(encode=fail))
    with pytest.raises(raised):
        transcriber.transcribe(sounds.note())
