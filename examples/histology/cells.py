"""Classify the cell at the centre of an H&E crop by the colours and gradients around it.

Images are arrays of shape (crops, 32, 32, 3), with RGB from 0 to 1.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.spatial.transform import Rotation
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

Floats = NDArray[np.floating]

SIDE = 32
RING_EDGES = (2, 4, 6, 9, 13)
ALTERED_COPIES = 3

# Linear sRGB to CIE XYZ as shares of the D65 white, and their cube roots to L* + 16, a* and b*.
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], dtype=np.float32)
_LAB_OFFSET = np.array([16, 0, 0], dtype=np.float32)
_KNEE = 6 / 29


def build(*, normalise: bool = False, strength: float = 0.0) -> "CellClassifier":
    """The factory that the plan names. With no arguments it gives the plain model."""
    return CellClassifier(normalise=normalise, strength=strength)


class CellClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on ring features, for a table whose column `image` holds paths.

    `normalise` gives every crop the training crops' average stain. A `strength` above 0 adds
    copies with altered colours to the training crops, and only to those.
    """

    def __init__(
        self, *, normalise: bool = False, strength: float = 0.0, random_state: int | None = None
    ) -> None:
        self.normalise = normalise
        self.strength = strength
        self.random_state = random_state

    def fit(self, table: pd.DataFrame, y: ArrayLike) -> Self:
        if not 0 <= self.strength < 2:
            raise ValueError(f"strength is {self.strength}; it must be at least 0 and below 2.")
        images = read_images(table["image"])
        if self.normalise:
            self.stain_ = average_stain(images)
            images = normalise_stain(images, *self.stain_)
        rng = np.random.default_rng(self.random_state)
        copies = [ring_features(images)]
        for _ in range(ALTERED_COPIES if self.strength else 0):
            copies.append(ring_features(alter_colours(images, strength=self.strength, rng=rng)))
        # Dividing C keeps the penalty per crop the same with and without copies.
        logistic = LogisticRegression(C=0.4 / len(copies), class_weight="balanced", max_iter=1000)
        self.model_ = make_pipeline(StandardScaler(), logistic)
        self.model_.fit(np.concatenate(copies), np.tile(y, len(copies)))
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, table: pd.DataFrame) -> Floats:
        images = read_images(table["image"])
        if self.normalise:
            images = normalise_stain(images, *self.stain_)
        return self.model_.predict_proba(ring_features(images))

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(table).argmax(axis=1)]


def read_images(paths: Iterable[str]) -> Floats:
    crops = []
    for path in paths:
        with Image.open(path) as image:
            if image.size != (SIDE, SIDE):
                raise ValueError(f"{path} has the size {image.size}; crops are {SIDE} by {SIDE}.")
            crops.append(np.asarray(image.convert("RGB")))
    return np.stack(crops).astype(np.float32) / 255


def ring_features(images: Floats) -> Floats:
    """Give the mean, standard deviation and mean gradient of each channel in each of six rings."""
    offsets = np.arange(SIDE) - (SIDE - 1) / 2
    ring_of_pixel = np.digitize(np.hypot(offsets[:, None], offsets), RING_EDGES)
    channels = np.ascontiguousarray(images.transpose(0, 3, 1, 2))
    down, across = np.gradient(channels, axis=(2, 3))
    gradients = np.sqrt(down**2 + across**2)
    features = []
    for ring in range(len(RING_EDGES) + 1):
        inside = ring_of_pixel == ring
        pixels = channels[:, :, inside]
        features += [pixels.mean(axis=2), pixels.std(axis=2), gradients[:, :, inside].mean(axis=2)]
    return np.hstack(features, dtype=np.float64)


def alter_colours(images: Floats, *, strength: float, rng: np.random.Generator) -> Floats:
    """Change each crop's hue, saturation, contrast and brightness by uniform draws.

    At strength 1 the colours turn about the grey axis by any angle, saturation and contrast change
    by up to 50%, and brightness by up to 35%. Each range is proportional to the strength.
    """
    draws = strength * rng.uniform(-1, 1, size=(4, len(images), 1, 1)).astype(np.float32)
    hue, saturation, contrast, brightness = draws
    turn = Rotation.from_rotvec(np.pi * hue[:, 0] * np.ones(3) / np.sqrt(3)).as_matrix()
    to_grey = np.full((3, 3), 1 / 3)
    recolour = to_grey + (1 + 0.5 * saturation) * (turn - to_grey)
    pixels = images.reshape(len(images), -1, 3) @ recolour.astype(np.float32)
    mean = pixels.mean(axis=(1, 2), keepdims=True)
    pixels = (mean + (1 + 0.5 * contrast) * (pixels - mean)) * (1 + 0.35 * brightness)
    return pixels.clip(0, 1).reshape(images.shape)


def average_stain(images: Floats) -> tuple[Floats, Floats]:
    """Average the crops' means, and their standard deviations, in each Lab channel."""
    mean, spread = _moments(to_lab(images))
    return mean.mean(axis=0), spread.mean(axis=0)


def normalise_stain(images: Floats, mean: Floats, spread: Floats) -> Floats:
    """Give each crop this mean and standard deviation in each Lab channel (Reinhard's method)."""
    lab = to_lab(images)
    own_mean, own_spread = _moments(lab)
    # The floor keeps rounding error in a blank crop from being stretched into a pattern.
    return to_rgb((lab - own_mean) * (spread / np.maximum(own_spread, 0.1)) + mean)


def _moments(lab: Floats) -> tuple[Floats, Floats]:
    channels = np.ascontiguousarray(lab.transpose(0, 3, 1, 2))
    return channels.mean(axis=(2, 3))[:, None, None], channels.std(axis=(2, 3))[:, None, None]


def to_lab(rgb: Floats) -> Floats:
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ _TO_XYZ.T
    roots = np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29)
    return roots @ _TO_LAB.T - _LAB_OFFSET


def to_rgb(lab: Floats) -> Floats:
    """Invert `to_lab`, clipping the colours that sRGB cannot show."""
    roots = (lab + _LAB_OFFSET) @ np.linalg.inv(_TO_LAB).T
    xyz = np.where(roots > _KNEE, roots**3, 3 * _KNEE**2 * (roots - 4 / 29))
    linear = (xyz @ np.linalg.inv(_TO_XYZ).T).clip(0, 1)
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
