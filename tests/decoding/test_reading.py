import csv
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageFilter, ImageOps

from tests.drill.small import small_encoder
from tests.support.hard_photos import encoded
from thali.decoding.jobs import clean_jpeg, sharpness, training_jpeg
from thali.decoding.reading import read_photo
from thali.domain.errors import BadInput
from thali.domain.evidence import Content
from thali.domain.photos import check_photo
from thali.registry import bundled
from thali_schema import limits
from thali_schema.words import Modality

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))


def with_exif(clock=None, offset=None, gps=None, orientation=1, form="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    times = {ExifTags.Base.DateTimeOriginal: clock, ExifTags.Base.OffsetTimeOriginal: offset}
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in times.items() if value}
    if gps:
        exif[ExifTags.IFD.GPSInfo] = dict(enumerate(gps, ExifTags.GPS.GPSLatitudeRef))
    return encoded(NOISE, form, exif=exif.tobytes())


def png_claiming(width, height):
    data = encoded(NOISE, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def test_every_ordinary_form_is_read_and_served_without_its_metadata(shared_data):
    folder = shared_data / "photo-forms"
    names = [row["file"] for row in csv.DictReader((folder / "index.csv").read_text().splitlines())]
    assert len(names) > 30
    for name in names:
        data = (folder / name).read_bytes()
        assert check_photo(data) is None, name
        image = read_photo(data, 224).image
        assert image.mode == "RGB", name
        assert np.asarray(image).std() > 10, name
        served = Image.open(io.BytesIO(clean_jpeg(data, 300)))
        assert max(served.size) <= 300, name
        assert [marker for marker, _ in served.applist] == ["APP0"], name
        assert served.width / served.height == pytest.approx(image.width / image.height, rel=0.02)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_once(form, orientation):
    data = with_exif(orientation=orientation, form=form)
    image = read_photo(data, 224).image
    assert image.size == ((48, 64) if orientation > 4 else (64, 48))
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert image.tobytes() == upright.convert("RGB").tobytes()


def test_an_iphone_portrait_is_upright(shared_data):
    data = (shared_data / "photo-forms" / "arrow.heic").read_bytes()
    assert read_photo(data, 224).image.size == (3024, 4032)


def test_a_large_jpeg_is_decoded_reduced_but_not_below_what_is_asked():
    assert read_photo(encoded(Image.new("RGB", (1600, 1200))), 224).image.size == (400, 300)


@pytest.mark.parametrize(
    ("image", "options", "colour"),
    [
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), {}, (255, 255, 255)),
        (Image.new("RGBA", (4, 4), (255, 0, 0, 128)), {}, (255, 127, 127)),
        (Image.new("P", (4, 4)), {"transparency": 0}, (255, 255, 255)),
        (Image.new("I;16", (4, 4), 16448), {}, (64, 64, 64)),
    ],
)
def test_transparency_shows_white_and_deep_grey_is_scaled(image, options, colour):
    assert read_photo(encoded(image, "PNG", **options), 224).image.getpixel((0, 0)) == colour


@pytest.mark.parametrize(
    ("clock", "offset", "taken"),
    [
        ("2026:07:09 12:30:05", "+05:30", "2026-07-09T12:30:05+05:30"),
        ("2026:07:09 12:30:05", "   :  ", "2026-07-09T12:30:05"),
        ("0000:00:00 00:00:00", None, None),
        (None, "+05:30", None),
    ],
)
def test_the_capture_time_is_read_if_the_camera_knew_it(clock, offset, taken):
    assert read_photo(with_exif(clock, offset), 224).fields.get("photo_taken_at") == taken


def test_the_position_is_read_only_if_the_operator_turns_that_on(monkeypatch):
    data = with_exif(gps=("S", (25, 30, 0), "E", (85, 7, 30)))

    def position(photo):
        spec = bundled.default_spec().encoders[Modality.IMAGE]
        [reading] = small_encoder(spec).encode([Content(photos=[photo])])[0].photos
        return {name: value for name, value in reading.fields.items() if name.endswith("itude")}

    monkeypatch.delenv("THALI_PHOTO_POSITION", raising=False)
    assert read_photo(data, 224).fields == position(data) == {}
    monkeypatch.setenv("THALI_PHOTO_POSITION", "1")
    assert position(data) == {"photo_latitude": -25.5, "photo_longitude": 85.125}
    no_fix = with_exif(gps=("N", (0, 0, 0), "E", (0, 0, 0)))
    assert read_photo(no_fix, 224, with_position=True).fields == {}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_broken_exif_does_not_cost_the_photo():
    assert read_photo(encoded(NOISE, exif=b"Exif\0\0broken"), 224).image.size == NOISE.size


def test_a_comment_is_not_served():
    assert b"Asha" not in clean_jpeg(encoded(NOISE, comment="taken by Asha"))


def test_blur_lowers_the_sharpness():
    assert sharpness(NOISE.filter(ImageFilter.GaussianBlur(2))) < sharpness(NOISE) / 4


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"%PDF-1.7", "not a JPEG", id="pdf"),
        pytest.param(b"\0\0\0\x18ftypmp42", "not a JPEG", id="video"),
        pytest.param(encoded(NOISE, "EPS"), "not a JPEG", id="eps"),
        pytest.param(bytes(limits.PHOTO_BYTES + 1), "larger than 25 MB", id="heavy"),
        pytest.param(png_claiming(12_000, 10_001), "120 megapixels", id="just too many pixels"),
        pytest.param(png_claiming(60_000, 60_000), "120 megapixels", id="far too many pixels"),
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    assert cause in check_photo(data)
    with pytest.raises(BadInput, match=cause):
        clean_jpeg(data)


def test_the_check_reads_only_the_first_bytes():
    assert check_photo(png_claiming(12_000, 10_000)[:24]) is None


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_that_the_check_cannot_see_are_refused_on_reading():
    data = encoded(NOISE, "BMP")
    with pytest.raises(BadInput, match="120 megapixels"):
        read_photo(data[:18] + struct.pack("<II", 12_000, 10_001) + data[26:], 224)


def test_a_thin_strip_is_kept_small_for_training():
    kept = training_jpeg(encoded(Image.new("1", (100_000, 2)), "PNG"), 224)
    assert max(Image.open(io.BytesIO(kept)).size) < 6000


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    form=st.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "BMP"]),
    place=st.integers(0, 300),
    junk=st.binary(min_size=1, max_size=2),
)
def test_a_damaged_photo_is_read_or_is_bad_input(form, place, junk):
    data = with_exif("2026:07:09 12:30:05", orientation=6, form=form)
    try:
        assert read_photo(data[:place] + junk + data[place + len(junk) :], 224).image.mode == "RGB"
    except BadInput as error:
        assert "photo" in error.cause
