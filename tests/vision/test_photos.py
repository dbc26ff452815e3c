import io
import struct
import zlib

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from crcstream import Gallery, Identifier
from crcstream.addresses import Source
from crcstream.errors import InputError
from crcstream.vision.photos import list_files, read_photo
from crcstream.vision.source import Tally, file_frames
from tests.support.faces import NAMES, face, scene

UPRIGHT = Image.fromarray(scene(0, 5)[:, :420, ::-1].copy()).crop((0, 0, 340, 360))
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture(scope="module")
def identify(enrolled):
    return Identifier(Gallery.open(enrolled)).identify


def saved(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def assert_like_the_original(identify, photo, zoom=1):
    [expected], [found] = identify(saved(UPRIGHT, "PNG")), identify(photo)
    assert found.identity == expected.identity == NAMES[0]
    assert np.allclose(np.divide(found.box, zoom), expected.box, atol=7)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_exif_rotation(identify, orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_like_the_original(identify, saved(UPRIGHT.transpose(STORED_AS[orientation]), kind, exif=exif))


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("HEIF", "RGB"),
        ("AVIF", "RGB"),
        ("WEBP", "RGBA"),
        ("JPEG", "CMYK"),
        ("PNG", "LA"),
        ("GIF", "L"),
        ("BMP", "RGB"),
    ],
)
def test_formats_and_modes_whatever_the_ending(identify, tmp_path, kind, mode):
    (path := tmp_path / "PHOTO.JPG").write_bytes(saved(UPRIGHT.convert(mode), kind))
    assert_like_the_original(identify, path)


@pytest.mark.parametrize(("channels", "peak"), [(0, 65535), (0, 4095), (slice(None), 65535)])
def test_16_bits(identify, channels, peak):
    deep = (np.asarray(UPRIGHT)[..., ::-1][..., channels] * (peak / 255)).astype(np.uint16)
    assert_like_the_original(identify, cv2.imencode(".png", deep)[1].tobytes())


def test_50_megapixels(identify):
    assert_like_the_original(identify, saved(UPRIGHT.resize((340 * 20, 360 * 20)), "JPEG"), zoom=20)


@pytest.mark.parametrize("zoom", [0.6, 1, 4, 14])
def test_a_crop_that_the_face_fills(identify, zoom):
    tight = cv2.resize(face(0, zoom=1)[28:106, 10:84], None, fx=zoom, fy=zoom)
    assert [match.identity for match in identify(tight)] == [NAMES[0]]


@pytest.mark.parametrize("degrees", [-35, 20, 35])
def test_a_tilted_head(identify, degrees):
    tilted = cv2.warpAffine(scene(0), cv2.getRotationMatrix2D((320, 180), degrees, 1), (640, 360))
    assert [match.identity for match in identify(tilted)] == [NAMES[0]]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    for side in (12_000, 60_000):
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
        with pytest.raises(InputError, match="120 megapixels"):
            read_photo(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))


@pytest.mark.parametrize(
    "photo",
    [b"", b"text", saved(UPRIGHT, "JPEG")[:2000], saved(UPRIGHT, "HEIF")[:900], np.zeros(3)],
    ids=range(5),
)
def test_what_is_not_a_whole_photo_is_an_input_error(photo):
    with pytest.raises(InputError):
        read_photo(photo)


def test_folders_are_listed_without_clutter_or_loops(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in ("a.JPG", "inner/b", "Thumbs.db", ".DS_Store", "._a.JPG", "desktop.ini"):
        (tmp_path / name).touch()
    (tmp_path / "inner" / "loop").symlink_to(tmp_path)
    assert list(list_files(f"{tmp_path}/./")) == [f"{tmp_path}/./a.JPG", f"{tmp_path}/./inner/b"]


@pytest.mark.parametrize(
    "pixel_format", ["yuv420p", "yuvj422p", "yuv444p", "nv12", "yuyv422", "rgb24", "yuv420p10le"]
)
def test_a_frames_view_has_the_colours_that_ffmpeg_gives(pixel_format):
    from crcstream.vision.frame import Frame

    pixels = cv2.resize(np.random.default_rng(0).integers(30, 220, (4, 6, 3), np.uint8), (190, 120))
    decoded = av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(format=pixel_format)
    assert (
        np.abs(
            Frame(decoded, 0, 0).view((20, 10, 100, 80), 100, 80) - pixels[10:90, 20:120].astype(int)
        ).mean()
        < 2
    )


def test_phone_video_is_upright_and_video_without_a_duration_plays(data):
    phone = next(file_frames(Source.parse(str(data / "formats" / "sideways movie.mov")), Tally()))
    assert (phone.width, phone.height) == (480, 640)
    times = [
        frame.time for frame in file_frames(Source.parse(str(data / "formats" / "no_duration.webm")), Tally())
    ]
    assert len(times) > 10 and times == sorted(set(times))


def test_a_rotated_video_is_turned_the_right_way(tmp_path):
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 15)
        stream.codec_context.width, stream.codec_context.height = 360, 640
        stream.set_display_rotation(-90)
        container.mux(
            stream.encode(av.VideoFrame.from_ndarray(np.rot90(scene(0, 5)).copy(), "bgr24")) + stream.encode()
        )
    [frame] = file_frames(Source.parse(str(tmp_path / "phone.mp4")), Tally())
    assert np.abs(frame.view((0, 0, 640, 360), 640, 360) - scene(0, 5).astype(int)).mean() < 4


def test_a_video_whose_tags_are_not_utf_8(tmp_path):
    with av.open(str(path := tmp_path / "old.avi"), "w") as container:
        container.metadata["title"] = "cafe du coin"
        stream = container.add_stream("mpeg4", 15)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(), "bgr24")) + stream.encode())
    path.write_bytes(path.read_bytes().replace(b"cafe du", b"caf\xe9 du"))
    assert len(list(file_frames(Source.parse(str(path)), Tally()))) == 1
