"""One registered evaluation, laid out inside the vault from data alone.

Nothing that a study says of its own files is believed: each is copied, and checked against the
registration. No code is imported from it, and nothing is unpickled.
"""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.custody.ledger import VaultLedger
from sequester.custody.vault import ShownError, Vault
from sequester.errors import InputError, listing
from sequester.files import write_atomically
from sequester.ragged import as_numbers, is_ragged
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.keys import pinned_keys
from sequester.study.labels.vaulted import place_for_look
from sequester.study.models.development import DevelopmentData
from sequester.study.models.output import Values
from sequester.study.models.store import StoredPredictions, parse_predictions, write_predictions
from sequester.study.sets.store import StoredSets, read_parquet
from sequester.study.study import Study
from sequester.tables import Table, column_key
from sequester.trail.ledger.entry import short
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.registration import Pins, Registration
from sequester.trail.records.sketch import Sketch

FETCH = (
    "Run `git pull` and `dvc pull`. If that brings nothing, ask the developer to run `dvc repro`, "
    "commit, and push with both git and DVC."
)

_DEVELOPMENT = ("features/development.parquet", "labels/development/development.parquet")
_MANIFEST = "features/sets.json"


class Workspace(CurrentState):
    """The state that a registration pins. `inputs` is a study's `data`, or a look's kept copy."""

    def __init__(
        self,
        vault: Vault,
        ledger: VaultLedger,
        registration: Registration,
        *,
        folder: Path,
        inputs: Path,
    ) -> None:
        write_atomically(folder / "params.yaml", registration.entry.body["params"])
        super().__init__(Study(folder))
        self.study.ledger, self.study.file_cache = ledger, None
        self.registration, self.name, self.inputs = registration, registration.set, inputs
        self.frozen = self.study.history().freezes[registration.freeze_id]
        plan = self.study.plan
        vault.refuse_other_terms(plan)
        if self.name not in plan.held_out or pinned_keys(plan, self.name) != registration.pins.plan:
            raise self.not_honest("its plan")
        development = self._development_table() if plan.data.development else None
        cause = "Its table, or the check of its outcomes or for leakage, stopped the look"
        with vault.privately(f"{self.name}: {cause}, and nothing is spent."):
            self.placed = place_for_look(
                self.study, vault.tables, self.frozen, development, folder=inputs / "raw"
            )
            print(*self.placed.leakage_warnings, sep="\n", end="")
        self.stored = StoredSets(self.study)
        self.predictions = StoredPredictions(self.stored, {"notes": defaultdict(list)})
        self._take_development_predictions()
        self.development = DevelopmentData(self.predictions)
        self.development.thresholds = registration.outputs.thresholds
        if self.frozen.digest(self.used_columns(self.frozen)) != registration.pins.freeze:
            raise self.not_honest("its freeze")

    def freeze(self, history: History, name: str) -> Freeze:
        return self.frozen

    def pins(self, freeze: Freeze) -> Pins:
        return self.registration.pins

    def not_honest(self, what: str) -> ShownError:
        """Return the error for a registration that contradicts itself."""
        return ShownError(
            f"What registration {short(self.registration.id)} pins is not what {what} gives. "
            "Either it was made by a version of Sequester other than this, or not by Sequester at "
            "all."
        )

    def take_predictions(self, model: str, name: str, sketch: Sketch | None) -> None:
        """Copy a model's predictions for a set from the inputs, if they are the sketched ones."""
        try:
            content = (self.inputs / "predictions" / model / f"{name}.parquet").read_bytes()
            ids, values = parse_predictions(content)
        except (OSError, InputError):
            raise ShownError(
                f"The predictions of {model} for {name} are not here. {FETCH}"
            ) from None
        is_sound = (
            np.array_equal(ids, self.stored.ids(name)) and not np.isinf(as_numbers(values)).any()
        )
        is_sound &= is_ragged(values) == self.study.plan.task.is_ragged
        if not is_sound or (sketch is not None and not Sketch.of(values).agrees_with(sketch)):
            raise ShownError(
                f"The predictions of {model} for {name} are not those of registration "
                f"{short(self.registration.id)}. {FETCH}"
            )
        self.put_predictions(model, name, values)

    def put_predictions(self, model: str, name: str, values: Values) -> None:
        """Store a model's predictions for a set, in the order of its ids."""
        ids = self.stored.ids(name).to_numpy(dtype=object)
        write_predictions(self.study.predictions / model / f"{name}.parquet", ids, values)

    def keep(self, folder: Path) -> None:
        """Keep all but the held-out labels, so that the look can be finished or replayed."""
        draft = self.study.root / "kept"
        held_out = shutil.ignore_patterns("test", "external")
        shutil.copytree(self.study.labels, draft / "labels", ignore=held_out)
        for part in (self.study.features, self.study.predictions):
            shutil.copytree(part, draft / part.name)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        shutil.move(draft, folder)

    def _development_table(self) -> Table:
        id = column_key(self.study.plan.data.id)
        try:
            features, labels = (read_parquet(self.inputs / name) for name in _DEVELOPMENT)
            manifest = json.loads((self.inputs / _MANIFEST).read_bytes())
            typed = dict(manifest["sets"]["development"]["headers"])
            cells = pd.concat([features, labels.drop(columns=id)], axis=1)
        except (OSError, ValueError, LookupError, TypeError):
            raise ShownError(f"The development data is missing or damaged. {FETCH}") from None
        headers = {key: str(typed[key]) for key in cells.columns if key in typed}
        return Table(str(self.study.plan.data.development), cells, headers)

    def _take_development_predictions(self) -> None:
        pinned = self.registration.outputs.development
        if pinned is None:
            raise self.not_honest("this version")
        present = self.stored.manifest.columns("development") if self.stored.has_development else {}
        if other := [key for key, was in pinned.columns.items() if present.get(key) != was]:
            raise ShownError(
                f"The development data is not the registered one, in {listing(other)}. {FETCH}"
            )
        for model in filter(pinned.predictions.__contains__, self.study.plan.evaluation.models):
            self.take_predictions(model, "development", pinned.predictions[model])
