"""Real decoder processes: what a photo may cost, and who is blamed when one ends."""

import ctypes
import os
import signal
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from PIL import Image

from tests.support.commands import eventually
from tests.support.hard_photos import encoded, slow_jpeg, slow_png, vast_png
from tests.support.rig import jpeg
from thali.decoding import pool
from thali.decoding.jobs import Square, clean_jpeg, network_input, try_reading
from thali.decoding.pool import DecoderKilled, Decoders
from thali.domain.errors import BadInput, Unavailable
from thali.domain.photos import DAMAGED, TOO_MUCH_MEMORY, TOO_SLOW, check_photo

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has every bound")

SHAPE = Square(224, 0, "bilinear")


@pytest.fixture
def decoders():
    return Decoders(1)


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setenv("THALI_STUCK_SECONDS", "0.3")
    return Decoders(1)


def vast_jpeg():
    """A progressive one is held whole, at whatever scale it is read."""
    data = encoded(Image.new("RGB", (8, 8)), progressive=True, subsampling=0)
    size = data.index(b"\xff\xc2") + 5
    return data[:size] + struct.pack(">HH", 10_000, 12_000) + data[size + 4 :]


def vast_webp():
    data = encoded(Image.new("RGB", (8, 8)), "WEBP", lossless=True)
    return data[:21] + struct.pack("<I", 11_999 | 9_999 << 14) + data[25:]


def vast_gif():
    data = encoded(Image.new("P", (8, 8)), "GIF")
    return data[:6] + struct.pack("<HH", 12_000, 10_000) + data[10:]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_decoder_gives_exactly_what_this_process_would(decoders, shared_data):
    for name in ("gps_1.jpg", "alpha.png", "lossy.webp", "exif.avif", "10bit.heif", "rgb.tif"):
        data = (shared_data / "photo-forms" / name).read_bytes()
        fields, pixels = decoders.run(network_input, data, SHAPE, True)
        own_fields, own_pixels = network_input(data, SHAPE, True)
        assert (fields, pixels.tobytes()) == (own_fields, own_pixels.tobytes()), name


def test_the_largest_photos_of_phones_are_read(decoders):
    camera = encoded(Image.new("L", (12_000, 9_000)))
    screenshot = encoded(Image.new("RGBA", (1_440, 20_000)), "PNG", compress_level=1)
    assert decoders.run(clean_jpeg, camera) and decoders.run(clean_jpeg, screenshot)


@pytest.mark.parametrize("make", [slow_jpeg, slow_png])
def test_a_slow_photo_fails_and_the_next_is_read(hasty, make):
    data = make()
    assert check_photo(data) is None
    with pytest.raises(BadInput, match=TOO_SLOW):
        hasty.run(try_reading, data)
    hasty.run(try_reading, jpeg())


@pytest.mark.parametrize("make", [vast_png, vast_jpeg, vast_webp, vast_gif])
def test_a_vast_photo_fails_and_leaves_no_mark_on_the_next(decoders, make):
    with pytest.raises(BadInput, match=TOO_MUCH_MEMORY):
        decoders.run(clean_jpeg, make())
    with pytest.raises(BadInput, match=DAMAGED):
        decoders.run(clean_jpeg, jpeg()[:-50])
    assert decoders.run(clean_jpeg, jpeg())


def test_a_native_crash_fails_only_its_photo(decoders):
    with pytest.raises(BadInput, match=DAMAGED):
        decoders.run(ctypes.string_at, 0)
    decoders.run(try_reading, jpeg())


def test_time_without_a_core_does_not_count(hasty):
    hasty.run(time.sleep, 0.5)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_decoder_that_is_struck_from_outside_is_replaced(decoders, monkeypatch, blow):
    os.kill(pid := decoders.run(os.getpid), blow)
    waits, timer = iter([0.1]), pool.threading.Timer
    monkeypatch.setattr(pool.threading, "Timer", lambda long, end: timer(next(waits, long), end))
    decoders.run(try_reading, jpeg())
    assert has_ended(pid)


def test_decoders_that_keep_being_killed_blame_no_photo(decoders):
    with pytest.raises(DecoderKilled, match="SIGKILL"):
        decoders.run(signal.raise_signal, signal.SIGKILL)


def test_a_decoder_that_has_lost_memory_is_replaced(decoders):
    pid = decoders.run(os.getpid)
    decoders.run(exec, "import sys; sys.leaked = bytes(200 * 2**20)", {})
    assert decoders.run(os.getpid) != pid


@pytest.mark.parametrize("command", [["/no/such/python"], [sys.executable, "-c", "exit(1)"]])
def test_a_decoder_that_cannot_start_is_an_outage(decoders, monkeypatch, command):
    monkeypatch.setattr(pool, "_COMMAND", command)
    with pytest.raises(Unavailable, match="cannot start"):
        decoders.run(try_reading, jpeg())


def test_many_threads_share_few_decoders():
    decoders = Decoders(2)
    with ThreadPoolExecutor(16) as threads:
        assert len(set(threads.map(lambda _: decoders.run(os.getpid), range(64)))) <= 2


def test_a_decoder_loads_no_large_library(decoders):
    decoders.run(network_input, jpeg(), SHAPE, False)
    loaded = decoders.run(eval, "set(__import__('sys').modules)", {})
    assert not loaded & {"pydantic", "sqlalchemy", "torch"}


def test_a_busy_decoder_ends_when_its_parent_is_killed(tmp_path):
    begun = tmp_path / "begun"
    job = f"import time; open({str(begun)!r}, 'w'); time.sleep(100)"
    script = f"from thali.decoding.pool import Decoders; Decoders(1).run(exec, {job!r}, {{}})"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            eventually(begun.exists)
            [child] = psutil.Process(parent.pid).children()
        finally:
            parent.kill()
    eventually(lambda: has_ended(child.pid), 30)
