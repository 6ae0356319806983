"""What a registration made now would pin, for one held-out set."""

from functools import cached_property

from sequester.plan.variants import MAIN, Variant, further_variants, models_of, thresholds_of
from sequester.study.gate.freezes import freeze_of, is_stored
from sequester.study.gate.keys import pinned_keys
from sequester.study.models.development import DevelopmentData
from sequester.study.models.samples import feature_names
from sequester.study.models.scored import Scored, described_columns, score_set
from sequester.study.models.store import ReleasedPredictions, StoredPredictions, model_digests
from sequester.study.models.stored_forms import prediction_of
from sequester.study.models.used_files import user_files, user_files_as_released
from sequester.study.sets.manifest import current_manifest
from sequester.study.sets.sources import identity_columns, outcome_columns
from sequester.study.study import Study
from sequester.tables import column_key
from sequester.trail.digests import digest_of
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.registration import DevelopmentPins, Outputs, Pins
from sequester.trail.records.sketch import WITHHELD, Sketch


class CurrentState:
    """The plan, the user's code and the predictions as they are now."""

    def __init__(self, study: Study) -> None:
        self.study = study

    @cached_property
    def predictions(self) -> StoredPredictions | None:
        """None until the pipeline has made them from the present plan."""
        return StoredPredictions.current(self.study)

    @cached_property
    def development(self) -> DevelopmentData:
        """The development data, once there are predictions."""
        assert self.predictions is not None
        return DevelopmentData(self.predictions)

    def freeze(self, history: History, name: str) -> Freeze | None:
        """Return the freeze in force that the stored set matches, or else the newest."""
        return freeze_of(self.study, history, name)

    def is_behind_vault(self, freeze: Freeze) -> bool:
        """Tell whether the pipeline has run on what a vault released before this freeze."""
        has_run = freeze.custody is not None and current_manifest(self.study) is not None
        return has_run and not is_stored(self.study, freeze)

    def pins(self, freeze: Freeze) -> Pins:
        """Pin what bears on a set's result, and nothing else."""
        study = self.study
        code: dict[str, str] = {}
        for model in study.plan.evaluation.models:
            code |= user_files(study, model)
        used = self.used_columns(freeze)
        outputs = None
        if self.predictions is not None and is_stored(study, freeze):
            outputs = self._outputs(self.predictions, freeze.set, used)
        keys, released = pinned_keys(study.plan, freeze.set), user_files_as_released(study, code)
        return Pins(keys, code, freeze.digest(used), outputs, released)

    def scored(
        self, freeze: Freeze, thresholds: dict[str, float], variant: Variant = MAIN
    ) -> Scored:
        """Gather a set's inputs, other than its labels, from the pinned columns alone."""
        assert self.predictions is not None
        plan = self.study.plan
        predictions = [
            prediction_of(
                plan,
                self.predictions.values(model, freeze.set),
                variant.horizon,
                thresholds_of(plan, variant, thresholds).get(model),
            )
            for model in models_of(plan, variant)
        ]
        pinned = self.predictions.stored.only(freeze.set, self.used_columns(freeze))
        return score_set(pinned, freeze.set, predictions, self._described(freeze))

    def every_variant(self, freeze: Freeze, thresholds: dict[str, float]) -> dict[Variant, Scored]:
        """Gather them for the main evaluation, and for each that the plan's lists add."""
        variants = (MAIN, *further_variants(self.study.plan))
        return {variant: self.scored(freeze, thresholds, variant) for variant in variants}

    def used_columns(self, freeze: Freeze) -> list[str]:
        """Return the keys of the columns that a set's result depends on."""
        plan = self.study.plan
        names = [*identity_columns(plan), *outcome_columns(plan), *plan.evaluation.columns]
        names += plan.data.sampling_columns
        for name in plan.evaluation.models:
            if self.predictions is not None and plan.models[name].kind != "table":
                names += feature_names(self.predictions.stored, name)
            names += plan.models[name].inputs or []
        if self.predictions is not None:
            names += self._described(freeze)
        return sorted({column_key(name) for name in names})

    def _described(self, freeze: Freeze) -> list[str]:
        """Columns that were added after the freeze stay out, so that they change no result."""
        assert self.predictions is not None
        return described_columns(self.predictions.stored, list(freeze.entry.body["columns"]))

    def _outputs(self, predictions: StoredPredictions, name: str, used: list[str]) -> Outputs:
        plan = self.study.plan
        models, columns = plan.evaluation.models, {}
        if self.development.models or any(plan.models[model].is_trained for model in models):
            digests = predictions.stored.manifest.columns("development")
            columns = {key: digests.get(key) for key in used}
        on_development = {
            model: Sketch.of(predictions.values(model, "development"))
            for model in models
            if self.development.models and predictions.has(model, "development")
        }
        sketches, fitted = dict.fromkeys(models, WITHHELD), None
        if name in plan.sets_with_features:
            sketches = {model: Sketch.of(predictions.values(model, name)) for model in models}
        else:
            digests_of_fits = model_digests(self.study)
            fitted = {
                model: digests_of_fits.get(model)
                for model in models
                if plan.models[model].is_trained
            }
        return Outputs(
            training=digest_of(columns) if columns else None,
            thresholds=self.development.thresholds,
            predictions=sketches,
            fitted=fitted,
            development=DevelopmentPins(columns, on_development),
            as_released=self._as_released(predictions, name),
        )

    def corrections(self, name: str) -> list[str]:
        """Return the codes of what 0.1.0 got wrong in the predictions behind a set's result."""
        assert self.predictions is not None
        found = (
            self.predictions.as_released(model, each)
            for model in self.study.plan.evaluation.models
            for each in (name, "development")
        )
        return [wrong.code for wrong in found if wrong is not None]

    def _as_released(self, predictions: StoredPredictions, name: str) -> Outputs | None:
        if not self.corrections(name):
            return None
        wrong, models = ReleasedPredictions(predictions), self.study.plan.evaluation.models
        sketches = {model: Sketch.of(wrong.values(model, name)) for model in models}
        return Outputs(None, DevelopmentData(wrong).thresholds, sketches)
