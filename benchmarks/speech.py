"""How many letters of real speech come out right, and how fast, beside faster-whisper.

    python -m benchmarks.speech [--source MODEL] [--peer-every N] [--store FILE]

Clips alternate between the half that settings were chosen on and the half held back.
faster-whisper runs the same converted model with its defaults, on every Nth clip of each half,
straight after thali, so that both meet the same load. Times are CPU time on one thread.
"""

import csv
import json
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import click
from faster_whisper import WhisperModel
from rapidfuzz.distance import Levenshtein

from benchmarks.encoder_timing import DATA, processor
from thali.decoding.sound import read_sound
from thali.encoders.audio import load_transcriber
from thali.encoders.audio.converting import converted_folder
from thali.encoders.audio.languages import letters
from thali.encoders.runtime.devices import Device
from thali.settings import DEFAULT_SPEECH_MODEL

CLIPS = DATA / "speech"
HALVES = ("tuning", "held back")
Row = dict[str, Any]


def spelling(text: str) -> str:
    """Letters, vowel signs and digits: no spaces, punctuation or case."""
    return letters(unicodedata.normalize("NFC", text).casefold())


def matched(rows: list[Row], reader: str) -> float:
    """One minus the character error rate, over all the clips together."""
    pairs = [(spelling(row["transcript"]), spelling(row[reader]["text"])) for row in rows]
    errors = sum(Levenshtein.distance(*pair) for pair in pairs)
    return 1 - errors / sum(len(expected) for expected, _ in pairs)


def readers(source: str) -> dict[str, Callable[[bytes], Row]]:
    ours = load_transcriber(source, Device("cpu", 1))
    folder = str(converted_folder(source, "int8"))
    peer = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1)
    # It reads this from a file that the conversion leaves out.
    peer.feature_extractor = type(peer.feature_extractor)(peer.model.n_mels)

    def by_peer(data: bytes) -> Row:
        segments, info = peer.transcribe(read_sound(data).floats)
        return {"text": "".join(each.text for each in segments), "language": info.language}

    return {"thali": lambda data: asdict(ours.transcribe(data)), "faster-whisper": by_peer}


def report(rows: list[Row]) -> None:
    groups = defaultdict(list)
    for row in rows:
        groups[row["language"], row["half"]].append(row)
        groups[row["language"], "all"].append(row)
    print("| speech | half | clips | letters matched | language right | doubtful |")
    for (language, half), group in sorted(groups.items()):
        right = sum(row["thali"]["language"] == language[:2] for row in group)
        doubtful = sum(row["thali"]["is_doubtful"] for row in group)
        share = matched(group, "thali")
        print(f"| {language} | {half} | {len(group)} | {share:.1%} | {right} | {doubtful} |")
    cpu, seconds = sum(r["thali"]["cpu"] for r in rows), sum(float(r["seconds"]) for r in rows)
    print(f"\n{cpu / len(rows):.1f} CPU-seconds a clip, {cpu / seconds:.2f} a second of sound\n")
    both = [row for row in rows if "faster-whisper" in row]
    for reader in ("thali", "faster-whisper") if both else ():
        cpu = sum(row[reader]["cpu"] for row in both) / len(both)
        right = sum(row[reader]["language"] == row["language"][:2] for row in both)
        share = matched(both, reader)
        print(f"{reader}: {len(both)} clips, {share:.1%}, {right} in their language, {cpu:.1f} s")


@click.command(help=__doc__)
@click.option("--source", default=DEFAULT_SPEECH_MODEL)
@click.option("--half", type=click.Choice(HALVES), help="Only this half.")
@click.option("--peer-every", default=6, help="0 leaves faster-whisper out.")
@click.option("--store", type=Path, help="Keeps transcripts, so that a run can be resumed.")
def main(source: str, half: str | None, peer_every: int, store: Path | None) -> None:
    with (CLIPS / "index.csv").open(encoding="utf-8") as file:
        clips: list[Row] = list(csv.DictReader(file))
    stored = json.loads(store.read_bytes()) if store and store.exists() else {}
    loaded, rows = cache(lambda: readers(source)), []
    for number, clip in enumerate(clips):
        if half not in (None, HALVES[number % 2]):
            continue
        results = stored.setdefault(source, {}).setdefault(clip["file"], {})
        with_peer = peer_every and number // 2 % peer_every == 0
        for reader in ("thali", "faster-whisper") if with_peer else ("thali",):
            if reader not in results:
                read, data = loaded()[reader], (CLIPS / clip["file"]).read_bytes()
                start = time.process_time()
                results[reader] = read(data) | {"cpu": time.process_time() - start}
                if store:
                    store.write_text(json.dumps(stored))
        rows.append(clip | results | {"half": HALVES[number % 2]})
    print(f"{source} on {processor()}\n")
    report(rows)


if __name__ == "__main__":
    main()
