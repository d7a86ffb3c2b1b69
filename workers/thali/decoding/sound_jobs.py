"""What a decoder does with a voice note. Call these through `sound`: alone they have no bounds."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from thali.domain.errors import BadInput
from thali.domain.sound import DAMAGED, NO_SOUND
from thali_schema import limits

RATE = 16_000
# FFmpeg knows hundreds of formats, and some are lists of other files and addresses to open.
_ONLY_SOUND = {
    "format_whitelist": "ogg,amr,mov,aac,mp3,wav,matroska",
    "protocol_whitelist": "none",
    "codec_whitelist": "opus,libopus,vorbis,amrnb,amrwb,aac,alac,flac,mp3,mp3float,gsm_ms,"
    "adpcm_ima_wav,adpcm_ms,pcm_alaw,pcm_mulaw,pcm_u8,pcm_s16le,pcm_s16be,pcm_s24le,pcm_s32le,"
    "pcm_f32le,pcm_f64le",
}
_LONGEST_PLAYED_SECONDS = 3600
_UNKNOWN_WAV_SIZE = 2**30  # programs that write to a pipe state 2 or 4 GB


@dataclass(frozen=True, slots=True)
class Sound:
    samples: NDArray[np.int16]  # mono, `RATE` a second
    is_whole: bool  # not if the file is cut short, damaged in places, or too long

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    @property
    def floats(self) -> NDArray[np.float32]:
        return self.samples.astype(np.float32) / np.float32(2**15)


def decode(data: bytes, longest_seconds: int = limits.SOUND_SECONDS) -> Sound:
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    pcm, is_whole = bytearray(), True
    most = 2 * RATE * longest_seconds
    with av.logging.Capture() as errors, _opened(data) as file:
        for frame in _as_mono(_frames(file)):
            if frame is None:
                is_whole = False
                continue
            pcm += frame.to_ndarray().tobytes()
            if len(pcm) > most:
                del pcm[most:]
                is_whole = False
                break
        # Some demuxers pass over damage, and only log it.
        is_whole &= all(source != file.format.name for _, source, _ in errors)
        is_whole &= not _ends_early(data, file, len(pcm) / 2 / RATE)
    if not pcm:
        raise BadInput(DAMAGED)
    return Sound(np.frombuffer(pcm, np.int16), is_whole)


def clean_mp3(data: bytes) -> bytes:
    samples = decode(data, _LONGEST_PLAYED_SECONDS).samples
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate = RATE
    with av.open(mp3 := io.BytesIO(), "w", "mp3", options={"id3v2_version": "0"}) as file:
        stream = file.add_stream(
            "libmp3lame", RATE, {"b": "32k", "compression_level": "7"}, layout="mono"
        )
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return mp3.getvalue()


def _opened(data: bytes) -> InputContainer:
    try:
        file = av.open(io.BytesIO(data), "r", options=_ONLY_SOUND)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise BadInput(DAMAGED) from error
    if not file.streams.audio:
        file.close()
        raise BadInput(NO_SOUND)
    return file


def _ends_early(data: bytes, file: InputContainer, seconds: float) -> bool:
    """For the formats of which FFmpeg does not reliably say that they are cut short."""
    if file.format.name == "ogg":  # not by the end-of-stream flag, which recorders may leave out
        page = data[data.rfind(b"OggS") :]
        segments = page[26] if len(page) > 26 else 0
        return len(page) < 27 + segments + sum(page[27 : 27 + segments])
    if file.format.name == "mp3" and (b"Xing" in data or b"Info" in data):  # it states its length
        return seconds < (file.duration or 0) / av.time_base - 0.2
    if file.format.name == "wav":
        size_at = data.find(b"data") + 4
        size = int.from_bytes(data[size_at : size_at + 4], "little")
        return len(data) - size_at - 4 < size < _UNKNOWN_WAV_SIZE
    return False


def _frames(file: InputContainer) -> Iterator[av.AudioFrame | None]:
    """None stands for sound that is lost. What follows it is still read."""
    try:
        for packet in file.demux(file.streams.audio[0]):
            if packet.is_corrupt and file.format.name != "wav":  # `_ends_early` judges those
                yield None
            try:
                yield from packet.decode()
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


def _as_mono(frames: Iterator[av.AudioFrame | None]) -> Iterator[av.AudioFrame | None]:
    resampler, shape = av.AudioResampler("s16", "mono", RATE), None
    for frame in frames:
        if frame is None:
            yield None
            continue
        if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
            yield from resampler.resample(None)  # recordings that were joined may differ
            resampler = av.AudioResampler("s16", "mono", RATE)
        yield from resampler.resample(frame)
    yield from resampler.resample(None)
