"""A mask with its place in space, and the text in which a study stores one.

The text is the digest, the outline, the voxels and the name of the file, each after a colon.
docs/imaging.md defines the digest, which does not depend on how the file was saved.
"""

import base64
import hashlib
import json
import math
import zlib
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sequester.errors import InputError
from sequester.limits import MAX_VOXELS

PACKED = r"[0-9a-f]{64}:"
"""How the text starts."""
_LARGEST_LABEL = 65_535
_ROUNDING = 0.01
"""A NIfTI header's scaling leaves labels this near to whole numbers."""
_SLACK = 1e-3
"""In millimetres. Programs round a volume's origin differently."""


@dataclass(frozen=True)
class VoxelGrid:
    """The voxels' shape and, unless they are plain pixels, their place in millimetres."""

    shape: tuple[int, ...]
    affine: tuple[tuple[float, ...], ...] | None = None

    @property
    def spacing(self) -> list[float]:
        if self.affine is None:
            return [1.0] * len(self.shape)
        return [math.hypot(*column) for column in zip(*self.affine, strict=True)][: len(self.shape)]

    @property
    def unit(self) -> str:
        return "pixels" if self.affine is None else "mm"

    def misfit(self, other: "VoxelGrid", whose: str = "the truth") -> str | None:
        """Say how another grid differs from this one, if it does."""
        if self.shape != other.shape:
            ours, theirs = (" x ".join(map(str, each.shape)) for each in (self, other))
            return f"its shape is {theirs}, and {whose}'s {ours}"
        if self.unit != other.unit:
            return f"it is in {other.unit}, and {whose} in {self.unit}"
        if not np.allclose(self.spacing, other.spacing, rtol=1e-4, atol=0):
            ours, theirs = (" x ".join(f"{step:g}" for step in g.spacing) for g in (self, other))
            return f"its spacing is {theirs}, and {whose}'s {ours}"
        if self.affine and other.affine and not np.allclose(self.affine, other.affine, atol=_SLACK):
            return f"its origin or orientation is not {whose}'s"
        return None


@dataclass(frozen=True, eq=False)
class LabelMask:
    """Each voxel's label, with 0 for the background. `name` is for messages."""

    voxels: NDArray[Any]
    grid: VoxelGrid
    name: str

    def load(self) -> "LabelMask":
        return self


class MaskSource(Protocol):
    """A mask that is read only when it is measured."""

    def load(self) -> LabelMask: ...


def checked_mask(voxels: ArrayLike, affine: ArrayLike | None, name: str) -> LabelMask:
    """Return a mask of whole labels in two or three dimensions, or say what it is instead."""
    array = np.asarray(voxels)
    while array.ndim > 2 and array.shape[-1] == 1:
        array = array[..., 0]
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {array.dtype} in the shape {array.shape}. A mask has two or three "
            "dimensions, and one label in each voxel; join channels into one."
        )
    if array.dtype.kind == "f" and np.allclose(array, np.rint(array), rtol=0, atol=_ROUNDING):
        array = np.rint(array)
    lowest, highest = array.min(), array.max()
    if not 0 <= lowest <= highest <= _LARGEST_LABEL:
        raise InputError(
            f"{name} holds values from {lowest:g} to {highest:g}. A mask holds 0 for the "
            f"background, and labels from 1 to {_LARGEST_LABEL:,}."
        )
    labels = array.astype(np.uint8 if highest < 256 else np.uint16, copy=False)
    if array.dtype.kind == "f" and not np.array_equal(labels, array):
        raise InputError(
            f"{name} holds fractions. If they are probabilities, apply your threshold first; if "
            "the mask was resampled, use the nearest neighbour."
        )
    grid = VoxelGrid(labels.shape, None if affine is None else _as_tuples(affine))
    if not all(0 < step < math.inf for step in grid.spacing):
        raise InputError(f"{name} has the spacing {grid.spacing}; give lengths above 0.")
    return LabelMask(labels, grid, name)


def _as_tuples(affine: ArrayLike) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, (np.asarray(affine, dtype=np.float64)[:3] + 0.0).tolist()))


def packed(mask: LabelMask) -> str:
    """Return a mask as text, up to the name of its file."""
    flat = mask.voxels.ravel(order="F")
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    runs = np.diff(starts, append=len(flat)).astype("<u4").tobytes()
    runs += flat[starts].astype("<u2").tobytes()
    labels = np.setdiff1d(flat[starts], [0]).tolist()
    outline = json.dumps([mask.grid.shape, mask.grid.affine, labels], separators=(",", ":"))
    digest = hashlib.sha256(outline.encode() + runs).hexdigest()
    return f"{digest}:{outline}:{base64.b64encode(zlib.compress(runs)).decode()}:"


def empty_mask(grid: VoxelGrid) -> str:
    """Return a packed mask that is all background."""
    return packed(LabelMask(np.zeros(grid.shape, dtype=np.uint8, order="F"), grid, ""))


def name_in(text: str) -> str:
    """Return the path from which a packed mask was read."""
    return text.split(":", 3)[3]


def outline_in(text: str) -> tuple[VoxelGrid, list[int]]:
    """Return a packed mask's grid and labels."""
    try:
        shape, affine, labels = json.loads(text[65 : text.index(":", 65)])
        grid = VoxelGrid(tuple(map(int, shape)), affine and _as_tuples(affine))
        return grid, list(map(int, labels))
    except (ValueError, TypeError):
        raise InputError("A stored mask is damaged; run `dvc repro --force`.") from None


def loaded(item: str | MaskSource) -> LabelMask:
    """Return the voxels of a packed mask, checked against its digest, or of any other source."""
    if not isinstance(item, str):
        return item.load()
    grid, _ = outline_in(item)
    digest, outline, voxels, name = item.split(":", 3)
    try:
        size = min(math.prod(grid.shape), MAX_VOXELS)
        runs = zlib.decompressobj().decompress(base64.b64decode(voxels), 6 * size)
        lengths = np.frombuffer(runs, "<u4", len(runs) // 6)
        if hashlib.sha256(outline.encode() + runs).hexdigest() != digest or lengths.sum() != size:
            raise ValueError
        labels = np.frombuffer(runs, "<u2", offset=4 * len(lengths))
        flat = np.repeat(labels.astype(np.min_scalar_type(labels.max())), lengths)
        return LabelMask(flat.reshape(grid.shape, order="F"), grid, name)
    except (ValueError, zlib.error):
        raise InputError(
            f"The stored copy of {name} is damaged; run `dvc repro --force`."
        ) from None


def outline_of(item: str | MaskSource) -> tuple[VoxelGrid, list[int]]:
    """Return any mask's grid and labels."""
    return outline_in(item if isinstance(item, str) else packed(item.load()))
