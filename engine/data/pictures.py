"""A folder of pictures, with a subfolder for each class."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import UserError, abridge
from . import limits
from .dataset import Source
from .labels import index_labels

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
"""Pillow would hand some others, such as EPS, to an outside program."""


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
    pixels = np.empty((len(pictures), 3, side, side), np.uint8)
    for place, path in enumerate(pictures):
        pixels[place] = np.asarray(_open(folder / path, side)).transpose(2, 0, 1)
    grey = all(np.array_equal(pixels[:, 0], pixels[:, channel]) for channel in (1, 2))
    skipped = sorted(path.as_posix() for path in set(files) - set(pictures))
    name = folder.resolve().name
    return Source(
        name,
        np.ascontiguousarray(pixels[:, :1]) if grey else pixels,
        labels,
        classes,
        np.array([path.as_posix() for path in pictures]),
        notes=(f"{name}: {'grey' if grey else 'colour'} pictures, cropped and scaled to {side} × {side}.",),
        warnings=(f"Left out, as they are not pictures in a class's folder: {abridge(skipped)}.",)
        if skipped
        else (),
    )


def _open(path: Path, side: int) -> Image.Image:
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(path, formats=FORMATS) as file,
        ):
            file.draft("RGB", (side, side))
            picture = ImageOps.exif_transpose(file)
            if picture.mode.startswith("I"):  # Converting 16 bits would clip them at 255.
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            canvas = Image.new("RGBA", picture.size, "white")
            canvas.alpha_composite(picture.convert("RGBA"))
            return ImageOps.fit(canvas.convert("RGB"), (side, side))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Warning) as error:
        raise UserError(f"{path} cannot be read as a picture ({error}). Replace or remove it.") from error
