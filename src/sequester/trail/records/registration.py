"""A registration: a commitment, for one held-out set, to one plan and one model's predictions."""

from dataclasses import dataclass
from functools import cached_property

from sequester.errors import listing
from sequester.files import Json
from sequester.schema.entries import RegistrationBody, StoredPins
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.freeze import changed_keys
from sequester.trail.records.sketch import TOLERANCE, Sketch


@dataclass(frozen=True)
class Outputs:
    """What training made of the plan."""

    training: str | None
    """The digest of the development data in the columns that are used, if any are."""
    thresholds: dict[str, float]
    predictions: dict[str, Sketch]


@dataclass(frozen=True)
class Pins:
    """Everything that bears on one set's result."""

    plan: Json
    """The plan's keys, flat, where they differ from their defaults."""
    code: dict[str, str]
    """The digest of each file in models/ that the models use."""
    freeze: str
    outputs: Outputs | None
    """None until the pipeline has made the predictions. A registration always has them."""

    def to_json(self) -> StoredPins:
        """Return the stored form."""
        assert self.outputs is not None
        sketches = {name: sketch.to_json() for name, sketch in self.outputs.predictions.items()}
        return {
            "plan": self.plan,
            "code": self.code,
            "freeze": self.freeze,
            "training": self.outputs.training,
            "thresholds": self.outputs.thresholds,
            "predictions": sketches,
        }

    @classmethod
    def from_json(cls, stored: StoredPins) -> "Pins":
        """Read the stored form."""
        sketches = {
            name: Sketch.from_json(sketch) for name, sketch in stored["predictions"].items()
        }
        outputs = Outputs(stored["training"], stored["thresholds"], sketches)
        return cls(stored["plan"], stored["code"], stored["freeze"], outputs)

    def changes(self, present: "Pins") -> dict[str, str]:
        """Word each difference from the present, by key. Consequences yield to their causes."""
        causes = self._changes_of_recipe(present)
        if self.freeze != present.freeze:
            causes["freeze"] = "the set was frozen again"
        return causes or self._changes_of_threshold(present) or self._other_predictions(present)

    def has_plan_of(self, other: "Pins") -> bool:
        """Tell whether all agrees but the held-out cases and their predictions."""
        return not (self._changes_of_recipe(other) or self._changes_of_threshold(other))

    def _changes_of_recipe(self, present: "Pins") -> dict[str, str]:
        changes = changed_keys(self.plan, present.plan)
        if files := changed_keys(self.code, present.code):
            changes["code"] = f"{listing(f'models/{name}' for name in files)} changed"
        if changes or self.outputs is None or present.outputs is None:
            return changes
        if self.outputs.training != present.outputs.training:
            changes["training"] = "the training data changed"
        return changes

    def _changes_of_threshold(self, present: "Pins") -> dict[str, str]:
        if self.outputs is None or present.outputs is None:
            return {}
        if self.outputs.thresholds.keys() != present.outputs.thresholds.keys():
            return {"evaluation.threshold": "evaluation.threshold applies to other models now"}
        for name, was in self.outputs.thresholds.items():
            now = present.outputs.thresholds[name]
            scale = max(self.outputs.predictions[name].scale, abs(was))
            if not abs(now - was) <= TOLERANCE * scale:
                return {"threshold": f"the fitted threshold of {name} moved from {was} to {now}"}
        return {}

    def _other_predictions(self, present: "Pins") -> dict[str, str]:
        if self.outputs is None or present.outputs is None:
            return {}
        for name, sketch in self.outputs.predictions.items():
            if not sketch.agrees_with(present.outputs.predictions[name]):
                return {"predictions": f"the predictions of {name} are not the registered ones"}
        return {}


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

    @cached_property
    def pins(self) -> Pins:
        """What the registration commits to."""
        return Pins.from_json(self.entry.body["pins"])
