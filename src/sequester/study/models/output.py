"""What a model returns for one set, and what every runnable model knows of its study."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sequester.plan.models import ModelPlan
from sequester.plan.plan import Plan

Values = NDArray[np.float64]


@dataclass(frozen=True)
class AsReleased:
    """The wrong predictions that 0.1.0 gave, by which its registrations are known again."""

    code: str
    """A key of `trail.records.corrections.REASONS`."""
    values: Values


@dataclass(frozen=True)
class Output:
    """Predictions in the shape that `Prediction.values` takes, and what the user should know."""

    values: Values
    notes: list[str] = field(default_factory=list)
    as_released: AsReleased | None = None


@dataclass(frozen=True, kw_only=True)
class Runnable:
    """A model that the pipeline runs itself."""

    name: str
    model: ModelPlan
    plan: Plan
    classes: list[str] | None
    root: Path
    code: str
    """The digest of the files in models/ that it uses."""
    folder: Path
    """Where it may keep fits."""
    file_cache: Path | None = None
