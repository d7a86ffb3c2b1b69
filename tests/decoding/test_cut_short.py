import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.support.hard_photos import encoded, speckled
from thali.decoding.jobs import clean_jpeg
from thali.decoding.reading import read_photo
from thali.domain.errors import BadInput
from thali.domain.photos import DAMAGED, fullest_copies

PICTURE = speckled()
PLAIN, PROGRESSIVE = encoded(PICTURE), encoded(PICTURE, progressive=True)


def cut(data, share):
    return data[: int(len(data) * share)]


def loss(data):
    return read_photo(data, 224).fields.get("photo_cut_short")


def is_all_picture(image):
    red, _, blue = np.asarray(image, float).mean(1).T
    return (red - blue > 40).all()


@pytest.mark.parametrize("form", ["JPEG", "PNG", "BMP"])
def test_only_the_rows_that_arrived_are_read(form):
    photo = read_photo(cut(encoded(PICTURE, form), 0.5), 1000)
    assert photo.fields == {"photo_cut_short": "part missing"}
    assert photo.image.height == pytest.approx(PICTURE.height / 2, rel=0.06)
    assert is_all_picture(photo.image)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "I;16"])
def test_a_png_of_any_mode_is_read_as_far_as_it_goes(mode):
    picture = PICTURE.convert("L").convert(mode) if mode == "I;16" else PICTURE.convert(mode)
    assert loss(cut(encoded(picture, "PNG"), 0.6)) == "part missing"


@pytest.mark.parametrize("data", [PLAIN, PROGRESSIVE], ids=["plain", "progressive"])
def test_a_jpeg_that_lacks_only_its_last_bytes_is_nearly_whole(data):
    assert (loss(data), loss(data[:-100])) == (None, "nearly whole")


def test_a_progressive_jpeg_is_first_partial_and_then_blurred():
    second_scan = PROGRESSIVE.index(b"\xff\xda", PROGRESSIVE.index(b"\xff\xda") + 2)
    early = read_photo(PROGRESSIVE[: second_scan * 2 // 3], 224)
    assert early.fields == {"photo_cut_short": "part missing"}
    assert is_all_picture(early.image)
    # These cuts fall in the tables and the header before the scan, and in the scan itself.
    for end in range(PROGRESSIVE.rindex(b"\xff\xc4", 0, second_scan), second_scan + 15):
        photo = read_photo(PROGRESSIVE[:end], 224)
        assert (photo.fields, photo.image.size) == ({"photo_cut_short": "blurred"}, (320, 400))


def test_zeros_in_the_place_of_the_end_are_not_read_as_picture():
    padded = cut(PLAIN, 0.5).ljust(len(PLAIN), b"\0")
    assert read_photo(padded, 224) == read_photo(cut(PLAIN, 0.5), 224)
    assert loss(PLAIN + bytes(100)) is None


@pytest.mark.parametrize(
    "data",
    [cut(PLAIN, 0.05), PROGRESSIVE[:300], cut(encoded(PICTURE, "GIF"), 0.5)],
    ids=["plain", "progressive", "interlaced"],
)
def test_with_next_to_nothing_in_one_piece_it_stays_unreadable(data):
    with pytest.raises(BadInput, match=DAMAGED):
        clean_jpeg(data)


def test_it_is_served_upright_in_its_whole_frame_with_the_rest_in_grey():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    served = Image.open(io.BytesIO(clean_jpeg(cut(encoded(PICTURE, exif=exif.tobytes()), 0.5))))
    assert served.size == PICTURE.size[::-1]
    assert served.getpixel((10, 10)) == (128, 128, 128)
    assert is_all_picture(served.crop((450, 0, 800, 640)))


def test_a_file_gives_way_only_to_one_that_it_is_the_beginning_of():
    files = [cut(PLAIN, 0.5) + bytes(9), PROGRESSIVE[:-9], PLAIN, b""]
    assert fullest_copies(files) == [PLAIN, PROGRESSIVE[:-9], PLAIN, b""]
