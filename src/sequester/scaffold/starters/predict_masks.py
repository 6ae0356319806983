"""Write a mask for each image of a table. Put your own model in `segment`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image


def segment(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return each voxel's label, with 0 for the background."""
    return np.zeros(shape, dtype=np.uint8)


def write_mask(source: str, stem: Path) -> Path:
    """Save an image's mask on the image's own grid."""
    if Path(source).is_dir():
        sys.exit(f"{source} is a folder, which this placeholder cannot read. Edit `write_mask`.")
    if not source.lower().endswith((".nii", ".nii.gz")):
        pixels = np.asarray(Image.open(source))
        Image.fromarray(segment(pixels, pixels.shape[:2])).save(stem.with_suffix(".png"))
        return stem.with_suffix(".png")
    import nibabel

    volume: Any = nibabel.load(source)
    mask = segment(volume.get_fdata(), volume.shape[:3])
    kind: Any = type(volume)
    kind(mask, volume.affine, volume.header).to_filename(stem.with_suffix(".nii.gz"))
    return stem.with_suffix(".nii.gz")


if __name__ == "__main__":
    features, out = map(Path, sys.argv[1:])
    # The id comes first, then any subject, and then the features that params.yaml lists.
    cases = pd.read_csv(features, dtype=str, keep_default_na=False)
    images = next(name for name in cases if Path(cases[name].iloc[0]).is_absolute())
    masks = [write_mask(path, out.parent / str(row)) for row, path in enumerate(cases[images])]
    cases.iloc[:, :1].assign(predicted=list(map(str, masks))).to_csv(out, index=False)
