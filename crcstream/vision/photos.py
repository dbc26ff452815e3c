"""Reads photos as people have them, and lists the ones in a folder."""

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from crcstream.errors import InputError
from crcstream.vision.picture import Photo

pillow_heif.register_heif_opener()

MAX_PIXELS = 120_000_000
WORKING_SIDE = 2560
"""A JPEG is decoded at a half, quarter or eighth of its size as long as its longer side keeps this."""

# Pillow can also hand files to outside programs (EPS to Ghostscript); no camera makes those.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM", "JPEG2000")
_CLUTTER = {"thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir", "__macosx"}

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

PhotoSource = str | os.PathLike[str] | bytes | np.ndarray


class NotAPhoto(InputError):
    """The file is in no picture format; it may be a video."""


def read_photo(source: PhotoSource) -> Photo:
    """An upright photo from a path, the bytes of a file, or OpenCV-style uint8 pixels (BGR, BGRA or grey)."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    too_large = InputError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with Image.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS
        ) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise too_large
            shrink = max(1, max(width, height) // WORKING_SIDE)
            image.draft(None, (max(1, width // shrink), max(1, height // shrink)))
            ImageOps.exif_transpose(image, in_place=True)
            if (image.width > image.height) != (width > height):
                width, height = height, width
            return Photo(_to_bgr(image), (width, height))
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise NotAPhoto("not a picture in a known format") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(getattr(error, "strerror", None) or f"damaged picture: {error}".strip()) from None


def _to_bgr(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip deep grey to 255. Cameras fill 10, 12 or 16 of the bits, so go by the content.
        deep = np.asarray(image, np.float32)
        image = Image.fromarray(cv2.convertScaleAbs(deep, alpha=255 / max(float(deep.max()), 1e-6)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)


def _from_array(pixels: np.ndarray) -> Photo:
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,), (4,))
        or not pixels.size
    ):
        raise InputError(f"pixels must be uint8, grey or BGR, not {pixels.dtype} {pixels.shape}")
    if pixels.ndim == 2:
        return Photo(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR))
    return Photo(np.ascontiguousarray(pixels[..., :3]))


def entries(folder: Path) -> list[Path]:
    """A folder's entries in order, without hidden files and what file managers leave behind."""
    try:
        return sorted(
            p for p in folder.iterdir() if not p.name.startswith(".") and p.name.lower() not in _CLUTTER
        )
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None


def list_files(path: str | os.PathLike[str], _above: tuple[Path, ...] = ()) -> Iterator[str]:
    """`path` as given if it is not a folder that can be listed, otherwise the files below it."""
    folder = Path(path)
    if not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
        yield os.fspath(path)
    elif (real := folder.resolve()) not in _above:
        for entry in entries(folder):
            if not (entry.is_fifo() or entry.is_socket()):
                yield from list_files(os.path.join(path, entry.name), (*_above, real))  # noqa: PTH118 keeps "./"
