"""A digest of what an image shows, which another header or a lossless format leaves alone."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sequester.images.mask_files import NIFTI


def picture_digest(path: Path) -> str:
    """Return "" for a blank image, which cases may share, and for any file that is no image."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels = _pixels(path).squeeze()
    except Exception:  # Each library has many errors for a file that is not its own.
        return ""
    if not pixels.size or (pixels == pixels.flat[0]).all():
        return ""
    digest = hashlib.sha256(str(pixels.shape).encode())
    for part in np.atleast_2d(pixels):
        digest.update(part.astype("<f4").tobytes())
    return digest.hexdigest()


def _pixels(path: Path) -> NDArray[Any]:
    name = path.name.lower()
    if name.endswith(NIFTI):
        import nibabel

        image: Any = nibabel.load(path, mmap=False)
        return np.asarray(image.dataobj, order="F").transpose()
    if name.endswith(".npy"):
        return np.asarray(np.load(path, allow_pickle=False))
    with path.open("rb") as stream:
        is_dicom = stream.read(132)[128:] == b"DICM"
    if is_dicom:
        import pydicom

        data = pydicom.dcmread(path)
        if data.file_meta.TransferSyntaxUID.is_compressed:
            return np.frombuffer(data.PixelData, dtype=np.uint8)
        return data.pixel_array
    from PIL import Image

    with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")) as picture:
        is_deep = picture.mode.startswith(("I", "F"))
        pixels = np.asarray(picture if is_deep else picture.convert("RGB"))
    is_grey = pixels.ndim == 3 and (pixels == pixels[..., :1]).all()
    return pixels[..., 0] if is_grey else pixels
