"""A registration: a commitment, for one held-out set, to one plan and one model's predictions."""

import posixpath
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from ruamel.yaml import YAML

from sequester.files import Json
from sequester.schema.entries import RegistrationBody, StoredPins, StoredSketch
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.sketch import Sketch

COHORT_LIST = "data.external"
"""The pinned key that bears on the pooled result alone."""


def pinned_path(name: str) -> str:
    """Return a pinned file's path from the study. The pins give it from models/.

    >>> pinned_path("net.py"), pinned_path("../../train/net.pt")
    ('models/net.py', '../train/net.pt')
    """
    return posixpath.normpath(f"models/{name}")


@dataclass(frozen=True)
class DevelopmentPins:
    """What a held-out result reads of the development data."""

    columns: dict[str, str | None]
    predictions: dict[str, Sketch]


@dataclass(frozen=True)
class Outputs:
    """What training made of the plan."""

    training: str | None
    """The digest of the development data in the columns that are used, if any are."""
    thresholds: dict[str, float]
    predictions: dict[str, Sketch]
    development: DevelopmentPins | None = None
    """None in a registration by 0.1.0."""
    as_released: "Outputs | None" = None
    """The wrong outputs that 0.1.0 made of the same inputs, if it did. Never stored."""
    fitted: dict[str, str | None] | None = None
    """The digest of each fit, where a vault is to make the predictions with it."""


@dataclass(frozen=True)
class Pins:
    """Everything that bears on one set's result."""

    plan: Json
    """The plan's keys, flat, where they differ from their defaults."""
    code: dict[str, str]
    """The digest of each file that the models use, by its path from models/."""
    freeze: str
    outputs: Outputs | None
    """None until the pipeline has made the predictions. A registration always has them."""
    code_as_released: dict[str, str] | None = None
    """The digests that 0.1.0 would have pinned of the same folder. Never stored."""

    unpinned_codes: Json = field(default_factory=dict)
    """The missing codes that the plan had, where 0.1.0 left them out of the pins. Never stored."""

    @property
    def is_released(self) -> bool:
        """Whether 0.1.0 made these pins."""
        return self.outputs is not None and self.outputs.development is None

    def to_json(self) -> StoredPins:
        """Return the stored form."""
        assert self.outputs is not None and self.outputs.development is not None
        stored: StoredPins = {
            "plan": self.plan,
            "code": self.code,
            "freeze": self.freeze,
            "training": self.outputs.training,
            "thresholds": self.outputs.thresholds,
            "predictions": _stored(self.outputs.predictions),
            "development": {
                "columns": self.outputs.development.columns,
                "predictions": _stored(self.outputs.development.predictions),
            },
        }
        if self.outputs.fitted is not None:
            stored["fitted"] = self.outputs.fitted
        return stored

    @classmethod
    def from_json(cls, stored: StoredPins) -> "Pins":
        """Read the stored form."""
        development = None
        if (part := stored.get("development")) is not None:
            development = DevelopmentPins(part["columns"], _sketches(part["predictions"]))
        sketches = _sketches(stored["predictions"])
        outputs = Outputs(
            stored["training"],
            stored["thresholds"],
            sketches,
            development,
            fitted=stored.get("fitted"),
        )
        return cls(stored["plan"], stored["code"], stored["freeze"], outputs)


@lru_cache(maxsize=32)
def _data_section(plan: str) -> Json:
    """Parse a plan's `data`. This is cached, since several sets often register one text."""
    return dict(YAML(typ="base").load(plan)["data"])


def _stored(sketches: dict[str, Sketch]) -> dict[str, StoredSketch]:
    return {name: sketch.to_json() for name, sketch in sketches.items()}


def _sketches(stored: dict[str, StoredSketch]) -> dict[str, Sketch]:
    return {name: Sketch.from_json(sketch) for name, sketch in stored.items()}


@dataclass(frozen=True)
class Registration:
    """One registration entry."""

    entry: Entry[RegistrationBody]

    @property
    def id(self) -> str:
        """The entry's hash."""
        return self.entry.id

    @property
    def set(self) -> str:
        """The held-out set's name."""
        return self.entry.body["set"]

    @property
    def freeze_id(self) -> str:
        """The entry that holds the set's cases."""
        return self.entry.body["freeze"]

    @property
    def max_looks(self) -> int:
        """The limit on looks per case that was in force."""
        return self.entry.body["max_looks"]

    @property
    def model(self) -> str:
        """The name of the model under evaluation."""
        return str(self.pins.plan["evaluation.model"])

    @property
    def outputs(self) -> Outputs:
        """The pinned predictions and thresholds."""
        assert self.pins.outputs is not None
        return self.pins.outputs

    @cached_property
    def allows_identical_rows(self) -> bool:
        """Whether its plan said that identical rows in two sets are other people."""
        return self._data_section().get("identical_rows") == "warn"

    def _data_section(self) -> Json:
        return _data_section(self.entry.body["params"])

    @cached_property
    def pins(self) -> Pins:
        """What the registration commits to."""
        pins = Pins.from_json(self.entry.body["pins"])
        if not pins.is_released or "missing" not in self.entry.body["params"]:
            return pins
        codes = self._data_section().get("missing") or {}
        return replace(pins, unpinned_codes={f"data.missing.{key}": codes[key] for key in codes})
