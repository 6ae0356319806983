"""The whole plan, and the rules that hold between its sections."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sequester.analysis.task import AnyTask
from sequester.errors import suggestion
from sequester.plan.base import Count, Name, PlanError, Section
from sequester.plan.benchmark import BenchmarkPlan
from sequester.plan.combinations import check_combinations
from sequester.plan.criteria import check_criterion
from sequester.plan.data import DataPlan, OutcomePlan, SplitPlan
from sequester.plan.evaluation import Criterion, EvaluationPlan, IntervalsPlan, ThresholdRule
from sequester.plan.models import ModelPlan
from sequester.plan.study import StudyPlan
from sequester.schema.levels import update_level
from sequester.schema.places import spelled_as
from sequester.tasks import get_task

ROLES = ("validation", "test", "external")


class ComputePlan(Section):
    """Where the work runs. No registration pins it, and the results do not depend on it."""

    scheduler: str | None = None
    """A Dask scheduler's address. By default the work runs on local cores."""
    jobs: Annotated[Count, Field(ge=1)] | None = None
    """How many local cores to use. By default, all."""


class Plan(Section):
    """A Sequester study's `params.yaml`."""

    format: Literal[1, 2]
    """Both are read alike. Release 0.1.0 refuses 2, and asks for a newer Sequester."""
    software: str
    """The file or folder that pins the software. Every stage depends on it."""
    study: StudyPlan
    data: DataPlan
    outcome: OutcomePlan
    split: SplitPlan
    models: Annotated[dict[Name, ModelPlan], Field(min_length=1)]
    evaluation: EvaluationPlan
    intervals: IntervalsPlan
    benchmark: BenchmarkPlan
    compute: ComputePlan = ComputePlan()

    @property
    def task(self) -> AnyTask:
        """The task that `outcome.task` names."""
        return get_task(self.outcome.task).under(dict(self.outcome))

    @property
    def held_out(self) -> dict[str, str]:
        """Each held-out set's name, with its role."""
        test = {"test": "test"} if self.split.test != 0 else {}
        return test | dict.fromkeys(self.data.external, "external")

    @property
    def sets_with_features(self) -> list[str]:
        """The held-out sets whose features the study holds."""
        return [] if self.data.withhold == "all" else list(self.held_out)

    @property
    def is_update(self) -> bool:
        """Whether there is a change plan, and the comparator is a version that was registered."""
        return self.evaluation.updates is not None and self._has_registered_comparator

    @property
    def _has_registered_comparator(self) -> bool:
        against = self.evaluation.against
        return against is not None and self.models[against].registration is not None

    def in_force(self) -> Self:
        """Return the plan that is carried out: an update has the change plan's goals and level."""
        updates = self.evaluation.updates
        if updates is None or not self.is_update:
            return self
        level = update_level(self.intervals.level, updates.count)
        changed = {
            "evaluation": self.evaluation.model_copy(update={"goals": updates.goals}),
            "intervals": self.intervals.model_copy(update={"level": level}),
        }
        return self.model_copy(update=changed)

    def sets_of(self, role: str) -> list[str]:
        """Return the held-out sets that have a role."""
        return [name for name, its_role in self.held_out.items() if its_role == role]

    @model_validator(mode="after")
    def _check_across_sections(self) -> Self:
        self._check_development_data()
        self._check_models()
        self._check_evaluation()
        check_combinations(self)
        self._check_label_thresholds()
        self._check_boxes_and_masks()
        self._check_forms_of_prediction()
        self._check_use_of_seen_rows()
        self._check_registered_models()
        self._check_updates()
        self.study.check_against(has_times=self.outcome.time is not None)
        self.benchmark.check_against(self.models, self.outcome)
        for position, criterion in self.evaluation.criteria:
            key = f"evaluation.goals.{position}"
            check_criterion(self, criterion, key=key)
            if criterion.difference and self.evaluation.against is None:
                message = "needs a comparator; set evaluation.against."
                raise PlanError(message, key=f"{key}.difference")
        return self

    def _judged_by(self, criterion: Criterion) -> list[str]:
        pair = self.evaluation.pair
        return [pair[0], criterion.against or pair[-1]] if criterion.difference else pair[:1]

    def _check_forms_of_prediction(self) -> None:
        count, options = len(self.outcome.horizons), self.task.options
        for name, model in self.models.items():
            if model.probability and len(model.further_probabilities) != max(count - 1, 0):
                message = f"needs one column for each of the {count} horizons, in their order."
                raise PlanError(message, key=f"models.{name}.probability")
            if model.predicted and "predicted" not in options:
                message = f"cannot serve the {self.task.name} task."
                raise PlanError(message, key=f"models.{name}.predicted")
            if (equation := model.equation) is None:
                continue
            key = f"models.{name}.equation"
            if "score" not in options:
                raise PlanError(f"cannot serve the {self.task.name} task.", key=key)
            if len(equation.baseline_risk) not in (0, count):
                message = "needs one risk for each time in outcome.horizon, in their order."
                raise PlanError(message, key=f"{key}.baseline_risk")
            pairs = sorted(zip(self.outcome.horizons, equation.baseline_risk, strict=False))
            if [risk for _, risk in pairs] != sorted(equation.baseline_risk):
                message = "falls with time; give risks, in the order of outcome.horizon."
                raise PlanError(message, key=f"{key}.baseline_risk")
            if count > 1 and equation.link != "identity":
                message = "would give one risk for every horizon; give baseline_risk instead."
                raise PlanError(message, key=f"{key}.link")

    def _check_development_data(self) -> None:
        if self.data.development is not None:
            return
        needs = [f"models.{name}" for name, model in self.models.items() if model.is_trained]
        if self.split.test != 0 and self.split.test_file is None:
            needs.append("split.test")
        if isinstance(self.evaluation.threshold, ThresholdRule):
            needs.append("evaluation.threshold")
        if needs or not self.held_out:
            reason = f"{needs[0]} needs it" if needs else "the plan names no other table"
            raise PlanError(f"is missing, and {reason}; name a table.", key="data.development")

    def _check_models(self) -> None:
        if len({name.casefold() for name in self.models}) < len(self.models):
            raise PlanError("has names that differ only in case; rename one.", key="models")
        known = ["development", *self.held_out, *self.data.awaited]
        for name, model in self.models.items():
            for set_name in model.predictions if isinstance(model.predictions, dict) else ():
                if set_name not in known:
                    key = f"models.{name}.predictions.{set_name}"
                    raise PlanError(f"is no set. {suggestion(set_name, known)}", key=key)
            if model.tables and self.data.withhold == "all":
                message = (
                    "cannot serve when data.withhold is all, since only the vault has the cases. "
                    "Give a `predict` command, or ask the custodian for a column with `in_data`."
                )
                raise PlanError(message, key=f"models.{name}.predictions")
            if model.depends_on and self.data.withhold == "all":
                message = (
                    "cannot serve when data.withhold is all, since the vault runs what is in "
                    "models/ alone. Put those files there, or have your stage write them there."
                )
                raise PlanError(message, key=f"models.{name}.depends_on")
        for name in self.evaluation.models:
            key = "model" if name == self.evaluation.model else "against"
            if name not in self.models:
                message = f"is {name!r}, which is not under models. {suggestion(name, self.models)}"
                raise PlanError(message, key=f"evaluation.{key}")

    def _check_label_thresholds(self) -> None:
        evaluation, classes = self.evaluation, self.outcome.classes or ()
        for label in evaluation.label_thresholds:
            key = f"evaluation.label_thresholds.{label}"
            if spelled_as(classes, label) is None:
                raise PlanError(f"is no label. {suggestion(label, classes)}", key=key)
            is_registered = any(self.models[name].registration for name in evaluation.models)
            if evaluation.own_thresholds or evaluation.further_thresholds or is_registered:
                message = (
                    "serves every model, so it cannot go with a list of thresholds, "
                    "against_threshold, or a model that is given by its registration."
                )
                raise PlanError(message, key=key)

    def _check_boxes_and_masks(self) -> None:
        task = self.task
        if not task.is_ragged:
            return
        for key in self.evaluation.given("combine", "target_population"):
            message = f"does not apply to the {task.name} task; remove it."
            raise PlanError(message, key=f"evaluation.{key}")
        files = [name.casefold() for name in self.data.files]
        for name, model in self.models.items():
            if model.estimator is not None:
                message = f"cannot serve the {task.name} task. Give `fit` and `predict` commands."
                raise PlanError(message, key=f"models.{name}.estimator")
            if model.in_data and "predicted" not in task.options:
                message = f"cannot serve the {task.name} task. Name a file under `predictions`."
                raise PlanError(message, key=f"models.{name}.in_data")
            if model.in_data and model.mask_column.casefold() not in files:
                message = (
                    f"needs {model.mask_column} under data.files, so that its masks are frozen."
                )
                raise PlanError(message, key=f"models.{name}.in_data")

    def _check_use_of_seen_rows(self) -> None:
        """Predictions for the rows that a model learned from can neither tune nor judge it."""
        evaluation = self.evaluation
        for name in evaluation.models:
            if not self.models[name].saw_development:
                continue
            is_model = name == evaluation.model
            cause = f"{name} has no validation data, since models.{name}.saw_development is true"
            is_fitted = isinstance(evaluation.threshold, ThresholdRule)
            if is_fitted and name not in evaluation.own_thresholds:
                key = "it" if is_model else "evaluation.against_threshold"
                message = f"is fitted on validation data, but {cause}. Set {key} to a number."
                raise PlanError(message, key="evaluation.threshold")
            for position, criterion in evaluation.criteria:
                if criterion.set == "validation" and name in self._judged_by(criterion):
                    message = f"is validation, but {cause}. Name a held-out set."
                    raise PlanError(message, key=f"evaluation.goals.{position}.set")

    def _check_registered_models(self) -> None:
        """Refuse a threshold, or a goal on validation, for a model given by its registration."""
        evaluation, because = self.evaluation, "a model that is given by its registration"
        if any(self.models[name].registration for name in evaluation.own_thresholds):
            message = f"has no effect on {because}; remove it."
            raise PlanError(message, key="evaluation.against_threshold")
        for position, criterion in () if self.is_update else evaluation.criteria:
            judged = self._judged_by(criterion)
            if criterion.set == "validation" and any(self.models[n].registration for n in judged):
                message = f"is validation, where {because} has no predictions. Name a held-out set."
                raise PlanError(message, key=f"evaluation.goals.{position}.set")

    def _check_updates(self) -> None:
        updates, limit = self.evaluation.updates, self.evaluation.max_looks
        if updates is None:
            return
        if updates.count >= limit:
            message = (
                f"is {updates.count}, which with the first version takes {updates.count + 1} "
                f"looks, and evaluation.max_looks is {limit}. Change one of them."
            )
            raise PlanError(message, key="evaluation.updates.count")
        for position, criterion in updates.criteria:
            key = f"evaluation.updates.goals.{position}"
            check_criterion(self, criterion, key=key)
            if criterion.set == "validation":
                raise PlanError("is validation; name a held-out set.", key=f"{key}.set")

    def _check_evaluation(self) -> None:
        evaluation, task = self.evaluation, self.task
        is_fitted = isinstance(evaluation.threshold, ThresholdRule)
        mistakes = {
            "against": (
                evaluation.model in evaluation.models[1:],
                "is the model itself; name another model, or remove it.",
            ),
            "against_threshold": (
                evaluation.against is None or "threshold" not in task.options,
                "needs a comparator that has a threshold; remove it.",
            ),
            "combine": (
                self.data.subject is None,
                "needs data.subject, the column that says whose rows belong together.",
            ),
            "threshold": (
                ("fitted_threshold" if is_fitted else "threshold") not in task.options,
                f"does not apply in this form to the {task.name} task; remove it.",
            ),
            "label_thresholds": (
                "label_thresholds" not in task.options,
                f"does not apply to the {task.name} task; remove it.",
            ),
            "target_prevalence": (
                "target_prevalence" not in task.options,
                f"does not apply to the {task.name} task; remove it.",
            ),
        }
        for key in evaluation.given(*mistakes):
            is_wrong, message = mistakes[key]
            if is_wrong:
                raise PlanError(message, key=f"evaluation.{key}")
        if self.intervals.resample == "class" and "class_resampling" not in task.options:
            message = f"is class, but {task.name} data have no classes to resample by; remove it."
            raise PlanError(message, key="intervals.resample")
