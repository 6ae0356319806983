"""COCO JSON: a data set with images, categories and annotations, or a bare list of detections."""

import codecs
import itertools
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sequester.errors import InputError
from sequester.images.boxes import NAME, NUMBER, BoxList, distinct_classes
from sequester.limits import MAX_ROWS
from sequester.ragged import Ragged

_Reference = int | float | str | None


class Annotation(msgspec.Struct, gc=False):
    """An object or a detection. Names may stand in for COCO's numbers."""

    bbox: tuple[float, float, float, float]
    image_id: _Reference = None
    file_name: str | None = None
    category_id: _Reference = None
    category: str | None = None
    score: float = float("nan")
    iscrowd: int | bool = 0


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _DataSet(msgspec.Struct):
    annotations: list[Annotation]
    images: list[dict[str, Any]] = []
    categories: list[_Category] = []


_File = list[Annotation] | _DataSet


@dataclass(frozen=True)
class Coco:
    """One file's content. A bare list has neither images nor categories."""

    source: str
    annotations: list[Annotation]
    images: list[dict[str, Any]] = field(default_factory=list)
    categories: dict[str, str] = field(default_factory=dict)

    @property
    def cases(self) -> dict[str, list[str]]:
        """Each image's name and number."""
        if not self.images or any("id" not in image for image in self.images):
            raise InputError(
                f"{self.source} lists no `images` with an id each. The truth must list them all, "
                "those with no object too. Check that truth and detections are not swapped."
            )
        numbers = [str(image["id"]) for image in self.images]
        names = [str(image.get("file_name") or image["id"]) for image in self.images]
        for key, values in (("id", numbers), ("file_name", names)):
            ((commonest, count),) = Counter(values).most_common(1)
            if count > 1:
                raise InputError(f"{self.source} has {count} images whose {key} is {commonest!r}.")
        return {NAME: names, NUMBER: numbers}

    @property
    def classes(self) -> list[str]:
        """The categories' names, or else the annotations' own."""
        own = (each.category or each.category_id for each in self.annotations)
        return distinct_classes(self.categories.values() or map(str, filter(_is_given, own)))

    def objects(self, classes: Sequence[str]) -> Ragged:
        """Return each image's objects."""
        return self.boxes("iscrowd").by_image(self.cases, NAME, classes, {})

    def boxes(self, last: str) -> BoxList:
        """List the boxes with their `score` or `iscrowd`, by name wherever the file has names."""
        boxes = self.annotations
        values = np.empty((len(boxes), 5))
        corners = itertools.chain.from_iterable(map(attrgetter("bbox"), boxes))
        values[:, :4] = np.fromiter(corners, np.float64, 4 * len(boxes)).reshape(-1, 4)
        values[:, 4] = np.fromiter(map(attrgetter(last), boxes), np.float64, len(boxes))
        if last == "iscrowd":
            values[:, 4] = values[:, 4] != 0
        names = dict(zip(*reversed(self.cases.values()), strict=True)) if self.images else {}
        images, by_number = self._references("file_name", "image_id", names)
        labels, are_numbers = self._references("category", "category_id", self.categories)
        key = NUMBER if by_number else NAME
        return BoxList(self.source, _nth_box, key, images, labels, are_numbers, values)

    def _references(
        self, name: str, number: str, names: dict[str, str]
    ) -> tuple[Sequence[Hashable], bool]:
        if self.annotations and getattr(self.annotations[0], name) is not None:
            return list(map(attrgetter(name), self.annotations)), False
        numbers = list(map(attrgetter(number), self.annotations))
        if not names:
            return numbers, True
        known = {each: names.get(str(each).removesuffix(".0")) for each in set(numbers)}
        if None in known.values():
            first = next(at for at, each in enumerate(numbers) if known[each] is None)
            raise InputError(
                f"{self.source}, {_nth_box(first)}, of image {self.annotations[first].image_id!r}, "
                f"has the {number} {numbers[first]!r}, which the file does not list."
            )
        return list(map(known.__getitem__, numbers)), False


def _is_given(value: object) -> bool:
    return value is not None


def _nth_box(position: int) -> str:
    return f"box {position + 1:,}"


def is_json(path: Path) -> bool:
    """Tell JSON from a table by how it starts."""
    if path.suffix.lower() == ".json" or not path.is_file():
        return path.suffix.lower() == ".json"
    with path.open("rb") as stream:
        return stream.read(256).removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"[", b"{")


def read_coco(path: Path) -> Coco:
    """Read a file."""
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from None
    try:
        try:
            return _as_coco(msgspec.json.decode(content, type=_File), path.name)
        except msgspec.ValidationError as error:
            raise _malformed(error, msgspec.json.decode(content), path.name) from None
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path.name} is no JSON in UTF-8 ({error}). It may be cut short, or hold NaN."
        ) from None


def coco_of(loaded: object, source: str) -> Coco:
    """Check what `json.load` gave, or the like with NumPy's numbers in it."""
    try:
        return _as_coco(msgspec.convert(loaded, _File), source)
    except msgspec.ValidationError:
        plain = msgspec.to_builtins(loaded, enc_hook=lambda value: _as_list(value, source))
    try:
        return _as_coco(msgspec.convert(plain, _File), source)
    except msgspec.ValidationError as error:
        raise _malformed(error, plain, source) from None


def _as_list(value: Any, source: str) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(
            f"{source} holds a {type(value).__name__}; give loaded COCO JSON, or a path."
        )
    return value.tolist()


def _as_coco(content: list[Annotation] | _DataSet, source: str) -> Coco:
    whole = _DataSet(content) if isinstance(content, list) else content
    if len(whole.annotations) > MAX_ROWS:
        raise InputError(f"{source} has more than {MAX_ROWS:,} boxes.")
    categories = {str(each.id): each.name for each in whole.categories}
    if len(categories) < len(whole.categories):
        raise InputError(f"{source} gives two categories one id. Number them apart.")
    return Coco(source, whole.annotations, whole.images, categories)


def _malformed(error: msgspec.ValidationError, content: Any, source: str) -> InputError:
    where = ""
    if found := re.search(r"`\$(\.annotations)?\[(\d+)\]", str(error)):
        box = (content["annotations"] if found[1] else content)[int(found[2])]
        image = box.get("file_name", box.get("image_id")) if isinstance(box, dict) else None
        where = f", {_nth_box(int(found[2]))}, of image {image!r},"
    return InputError(
        f"{source}{where} is not as COCO has it: {error}. A box needs image_id, category_id and "
        "bbox, which is [x, y, width, height]."
    )
