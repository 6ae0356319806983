"""What every kind of model offers, and the choice of kind from the plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from sequester.study.models.commands import Commands
from sequester.study.models.estimators import Estimator
from sequester.study.models.output import Output
from sequester.study.models.samples import ModelInput
from sequester.study.models.used_files import user_files
from sequester.study.sets.store import StoredSets
from sequester.trail.digests import digest_of


class Predictor(Protocol):
    """A model that is ready to predict."""

    def predict(self, sample: ModelInput) -> Output:
        """Return one prediction per row, NaN where there is none."""

    def save(self, folder: Path) -> str | None:
        """Keep the model in its folder of `data/models`, and return its digest if it has one."""


class Learner(Protocol):
    """A training procedure. It can be pickled, so that any worker can run it."""

    def fit(
        self, sample: ModelInput, *, seed: int, params: Mapping[str, Any] | None = None
    ) -> Predictor:
        """Fit on the labelled rows. `params` are laid over the plan's."""


def learner_for(stored: StoredSets, name: str, *, folder: Path) -> Estimator | Commands:
    """Return the plan's estimator or commands. Commands keep their fits in `folder`."""
    study, model = stored.study, stored.plan.models[name]
    code = digest_of(user_files(study, name))
    kind = Estimator if model.kind == "estimator" else Commands
    return kind(
        name=name,
        model=model,
        plan=study.plan,
        classes=stored.manifest.classes,
        root=study.root,
        code=code,
        folder=folder,
        file_cache=study.file_cache,
    )
