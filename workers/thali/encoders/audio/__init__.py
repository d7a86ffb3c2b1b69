"""Turns a voice note into words. No library is imported until a transcriber is loaded."""

from typing import TYPE_CHECKING

from thali.encoders.runtime.devices import Device

if TYPE_CHECKING:
    from thali.encoders.audio.transcriber import Transcriber


def load_transcriber(source: str, device: Device) -> "Transcriber":
    """`source` is a folder, or a hub name with an optional `@revision`.

    The first call downloads and converts it. It computes on `device.threads` threads.
    """
    from thali.encoders.audio.transcriber import Transcriber
    from thali.encoders.audio.whisper import Whisper

    return Transcriber(Whisper(source, device))
