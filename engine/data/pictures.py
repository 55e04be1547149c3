"""A folder of pictures, with a subfolder for each class."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..errors import UserError, abridge
from . import limits
from .dataset import Source
from .labels import index_labels
from .messages import Message

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
"""Pillow would hand some others, such as EPS, to an outside program."""
FEWEST_LEVELS = 16


def read_pictures(folder: Path, side: int) -> Source:
    """A picture's class is the folder that it is in, and its id its path under `folder`."""
    files = sorted(
        (path.relative_to(folder) for path in folder.rglob("*") if path.is_file()), key=Path.as_posix
    )
    files = [path for path in files if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    pictures = [path for path in files if path.suffix.lower() in SUFFIXES and len(path.parts) > 1]
    if not pictures:
        raise UserError(
            f"{folder} has no pictures in subfolders. Put each class in its own, as in "
            f"{folder.name}/cat/1.png. "
            f'For the tables in a folder, give a pattern: "{folder.name}/*.csv".'
        )
    limits.check_count(len(pictures), limits.ROWS, "pictures", str(folder))
    limits.check_bytes(len(pictures) * 3 * side**2, f"{folder}, at data.image_size = {side},")
    labels, classes = index_labels(np.array([path.parent.name for path in pictures]), f"The folder {folder}")
    pixels, scaled = _pixels([folder / path for path in pictures], side)
    grey = all(np.array_equal(pixels[:, 0], pixels[:, channel]) for channel in (1, 2))
    skipped = sorted(path.as_posix() for path in set(files) - set(pictures))
    name = folder.resolve().name
    doubts = [f"Left out, as they are not pictures in a class's folder: {abridge(skipped)}."] * bool(skipped)
    if np.ptp(pixels) < FEWEST_LEVELS:
        doubts.append(
            f"The pictures differ by only {np.ptp(pixels):g} of 255 levels. Colour pictures of 16 bits keep "
            "only their top 8: save scans as grey, with no transparency, or in a .npz file."
        )
    return Source(
        name,
        np.ascontiguousarray(pixels[:, :1]) if grey else pixels,
        labels,
        classes,
        np.array([path.as_posix() for path in pictures]),
        notes=(
            f"{name}: {'grey' if grey else 'colour'} pictures, cropped and scaled to {side} × {side}.",
            *scaled,
        ),
        warnings=tuple(doubts),
    )


def _pixels(paths: list[Path], side: int) -> tuple[NDArray[Any], list[str]]:
    """N × 3 × side × side, from 0 to 255. A scan may use a sliver of its 16 or 32 bits, so the range that
    such pictures cover between them is stretched to that."""
    pixels, deep = np.empty((len(paths), 3, side, side), np.uint8), {}
    for place, path in enumerate(paths):
        picture = np.asarray(_open(path, side))
        if picture.ndim == 2:
            deep[place] = picture
        else:
            pixels[place] = picture.transpose(2, 0, 1)
    if not deep:
        return pixels, []
    limits.check_bytes(4 * pixels.size, f"The pictures, at data.image_size = {side},")
    levels, stretched = np.stack(list(deep.values()))[:, None], pixels.astype(np.float32)
    low, high = (levels.min(), levels.max()) if np.ptp(levels) else (0, 255 * 256)
    stretched[list(deep)] = (levels - low) / (high - low) * 255
    span = f"{low:g} to {high:g}"
    note = f"{len(deep):,} picture(s) of more than 8 bits are scaled by the range found, {span}."
    return stretched, [Message(note, [span])]


def _open(path: Path, side: int) -> Image.Image:
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(path, formats=FORMATS) as file,
        ):
            file.draft("RGB", (side, side))
            picture = ImageOps.exif_transpose(file)
            if picture.mode.startswith(("I", "F")):  # Converting to colour would clip them at 255.
                levels = np.asarray_chkfinite(picture, np.float32)
                return ImageOps.fit(Image.fromarray(levels), (side, side))
            canvas = Image.new("RGBA", picture.size, "white")
            canvas.alpha_composite(picture.convert("RGBA"))
            return ImageOps.fit(canvas.convert("RGB"), (side, side))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Warning) as error:
        raise UserError(f"{path} cannot be read as a picture ({error}). Replace or remove it.") from error
