"""A file's boxes as it lists them, and their joining to images and classes by name."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sequester.errors import InputError, listing
from sequester.limits import MAX_OBJECT_CLASSES
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.ragged import Ragged, ragged

NAME, NUMBER = "image", "image_id"
"""The columns that hold an image's name, and its number in a COCO file."""
ONLY_CLASS = "object"
_LARGEST = 1e12
_SHARED = -2


@dataclass(frozen=True)
class BoxList:
    """Objects or detections, in the order of their file."""

    source: str
    place: Callable[[int], str]
    """Says where in the file a box is."""
    key: str
    """The column of the cases by which it names images."""
    images: Sequence[Hashable]
    labels: Sequence[Hashable]
    """Each box's class, or None."""
    labels_are_numbers: bool
    values: FloatArray
    """Rows of x, y, width, height, and the score or 1 for a crowd."""

    def __post_init__(self) -> None:
        self.refuse(~(np.abs(self.values) < _LARGEST).all(axis=1), "lacks a finite box or score")
        self.refuse(
            (self.values[:, 2:4] < 0).any(axis=1),
            "has a negative width or height. Give x, y, width and height, with x and y the "
            "smallest corner",
        )

    def refuse(self, wrong: BoolArray | np.bool_, fault: str) -> None:
        """Stop at the first of some boxes, if there is one."""
        if wrong.any():
            first, count = int(np.argmax(wrong)), int(np.sum(wrong))
            more = f" This holds of {count:,} boxes." if count > 1 else ""
            raise InputError(
                f"{self.source}, {self.place(first)}, of image {self.images[first]!r}, "
                f"{fault}.{more}"
            )

    def by_image(
        self,
        cases: Mapping[str, Sequence[Any]],
        id: str,
        classes: Sequence[str],
        categories: Mapping[str, str],
    ) -> Ragged:
        """Return each case's boxes. `cases` has columns, and `categories` names COCO's numbers."""
        image = self._positions(cases, id)
        boxes = np.column_stack([self._classes(classes, categories), self.values])
        if (np.diff(image) < 0).any():
            boxes = boxes[np.argsort(image, kind="stable")]
        ends = np.cumsum(np.bincount(image, minlength=len(cases[id]))).tolist()
        return ragged([boxes[start:end] for start, end in zip([0, *ends], ends, strict=False)])

    def _positions(self, cases: Mapping[str, Sequence[Any]], id: str) -> IntArray:
        names = cases.get(self.key, cases[id])
        known = _places(cases.get(NAME, ())) | _places(names)
        found = _looked_up(self.images, lambda image: known.get(_as_text(image), -1))
        self.refuse(
            found == -1,
            f"is of no known image. Those are {listing(map(repr, names), most=3)}; remove its "
            "detections, or name it alike in both files",
        )
        self.refuse(
            found == _SHARED,
            "could be of several sets, which number their images alike. Name the images with "
            "file_name; or give each set a file of its own under models.NAME.predictions, after "
            "an `init` with no --predictions",
        )
        return found

    def _classes(self, classes: Sequence[str], categories: Mapping[str, str]) -> IntArray:
        known = {class_key(name): place for place, name in enumerate(classes)}

        def place(label: Hashable) -> int:
            if label is None:
                return 0 if len(classes) == 1 else -1
            if self.labels_are_numbers and categories:
                return known.get(class_key(categories.get(_as_text(label), "")), -1)
            return known.get(class_key(_as_text(label)), -1)

        found = _looked_up(self.labels, place)
        if (found < 0).any():
            label = self.labels[int((found < 0).argmax())]
            shown = [f"{key} ({name})" for key, name in categories.items()]
            shown = shown if self.labels_are_numbers and shown else list(classes)
            what = "no class" if label is None else f"the unknown class {label!r}"
            advice = "name it as the truth does, or list all under --classes or outcome.classes"
            if self.labels_are_numbers and not categories:
                advice += (
                    ". Numbers serve only if all the true sets number their classes alike; "
                    "otherwise give each detection its `category` by name"
                )
            self.refuse(
                found < 0, f"has {what}. The classes are {listing(shown, most=8)}; {advice}"
            )
        return found


def class_key(name: str) -> str:
    """Return the form in which the names of classes are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(". ").split())


def distinct_classes(names: Iterable[str]) -> list[str]:
    """Return the classes in the order of their names, each in one of its spellings."""
    spellings = {class_key(name): name for name in sorted(set(names), reverse=True)}
    if len(spellings) > MAX_OBJECT_CLASSES:
        raise InputError(
            f"There are {len(spellings):,} classes; the limit is {MAX_OBJECT_CLASSES:,}."
        )
    return [spellings[key] for key in sorted(spellings)] or [ONLY_CLASS]


def _as_text(value: Hashable) -> str:
    """A number may have passed through floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _places(names: Iterable[Any]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(map(_as_text, names)):
        places[name] = _SHARED if name in places else place
    return places


def _looked_up(values: Sequence[Hashable], look_up: Callable[[Hashable], int]) -> IntArray:
    answers = {value: look_up(value) for value in set(values)}
    return np.fromiter(map(answers.__getitem__, values), dtype=np.intp, count=len(values))
