"""Reading a mask from a PNG or a NIfTI file."""

import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sequester.errors import InputError
from sequester.images.masks import LabelMask, checked_mask
from sequester.limits import MAX_VOXELS

NIFTI = (".nii", ".nii.gz")
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


@dataclass(frozen=True)
class MaskFile:
    """A mask's file. `name` says in messages which it is, and of which case."""

    path: Path
    name: str

    def load(self) -> LabelMask:
        if not self.path.is_file():
            raise InputError(
                f"{self.name} is no file in {self.path.parent}. Give each path from the table's "
                "folder; if DVC tracks the files, run `dvc pull`."
            )
        try:
            return self._volume() if self.path.name.lower().endswith(NIFTI) else self._picture()
        except InputError:
            raise
        except (OSError, EOFError, ValueError, SyntaxError, zlib.error) as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(f"{self.name} cannot be read as PNG or NIfTI ({error}). Save it again.")

    def _volume(self) -> LabelMask:
        try:
            import nibabel
        except ImportError:
            raise InputError(
                f"{self.name} is a NIfTI file; install Sequester with its `imaging` extra."
            ) from None
        try:
            image: Any = nibabel.load(self.path, mmap=False)
        except (
            nibabel.filebasedimages.ImageFileError,
            nibabel.spatialimages.HeaderDataError,
        ) as error:
            raise self._unreadable(error) from None
        if math.prod(image.shape) > MAX_VOXELS:
            raise InputError(f"{self.name} has more than {MAX_VOXELS:,} voxels; crop it.")
        affine = image.affine * _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
        return checked_mask(np.asanyarray(image.dataobj), affine, self.name)

    def _picture(self) -> LabelMask:
        from PIL import Image

        try:
            with Image.open(self.path) as image:
                if (
                    image.format not in ("PNG", "BMP", "TIFF", "GIF")
                    or getattr(image, "n_frames", 1) > 1
                ):
                    raise InputError(
                        f"{self.name} is {image.format} with lost detail or several frames. Save "
                        "a mask as PNG, and a volume as NIfTI."
                    )
                has_alpha, pixels = image.mode in ("LA", "RGBA"), np.asarray(image)
        except Image.DecompressionBombError as error:
            raise InputError(f"{self.name} is too large ({error}) Cut it into tiles.") from None
        if pixels.ndim == 3:
            colours = pixels[..., :-1] if has_alpha else pixels
            is_grey = (colours == colours[..., :1]).all()
            if not is_grey or (has_alpha and np.ptp(pixels[..., -1]) and not np.ptp(colours)):
                raise InputError(
                    f"{self.name} is drawn in colour or transparency. Save it with one channel or "
                    "a palette, in which a pixel's value is its label."
                )
            pixels = colours[..., 0]
        return checked_mask(pixels, None, self.name)
