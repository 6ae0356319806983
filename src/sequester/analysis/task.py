"""What the engine asks of a task. `sequester.tasks` implements it for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from sequester.analysis.data import Data, Model
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.analysis.metric import Metric
from sequester.errors import InputError
from sequester.intervals.design import Sampling
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.weighted import CasesT
from sequester.progress import Progress
from sequester.schema.results import (
    Curve,
    Group,
    IndeterminateResults,
    Measured,
    MetricEntries,
    OutcomeCounts,
    PairedTest,
    SamplingDesign,
    TaskDetails,
)

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample

TruthT = TypeVar("TruthT", bound=Truth)
Warnings = Iterator[tuple[str, str]]
"""Each warning's stable code, and its message."""
Diagnoses = dict[str, Callable[[], dict[str, Any]]]


class Task(ABC, Generic[TruthT, CasesT]):
    """One kind of outcome. Callers ask for what it can do, and never compare its name."""

    name: str
    metrics: Mapping[str, Metric]
    headline: tuple[str, ...]
    """The metrics that summaries show. The first one leads."""
    outcome_keys: tuple[str, ...] = ("column",)
    """The keys of the plan's `outcome` that name its columns."""
    required_keys: tuple[str, ...] = ()
    """Further keys of the plan's `outcome` that have no default for it."""
    own_column: str | None = None
    """The column that its reader gives the outcome, where the user's files have none."""
    options: frozenset[str]
    """What a user may set, by its key in the plan; and `fitted_threshold`, `class_resampling`."""
    level_metrics: tuple[str, ...]
    """The metrics within each level of a confounder. The first is averaged over the levels."""
    more_reweighted: tuple[str, ...] = ()
    """The metrics beyond the headline that are reweighted to a target population."""
    cut_into: str | None = None
    """What the strata are called, where they are cut from a quantity."""
    combines_same_rows: bool = False
    """Whether a subject's outcome and predictions must be combined over the very same rows."""
    is_ragged: bool = False
    """Whether a case's outcome and prediction are boxes or a mask, and no numbers."""
    in_studies: bool = True
    """Whether it has an outcome to freeze. Otherwise it serves `score` and the library alone."""
    default_threshold: float | None = None
    """For predictions that are probabilities."""
    paired_test_names: Mapping[str, tuple[str, str]] = MappingProxyType({})
    """For each paired test, its name in a terminal and its heading in the report."""
    mixed_outcomes: str = "count as unlabelled"
    """What becomes of a subject whose rows differ in outcome, when rows are combined."""
    prediction_needs: frozenset[str]
    """The metrics' needs that the settings and the predictions settle, whatever the outcomes."""

    @abstractmethod
    def validate(self, truth: TruthT) -> None:
        """Refuse outcomes that are out of range."""

    @abstractmethod
    def prepare(
        self, truth: TruthT, model: Model, settings: Settings, cluster: IntArray | None
    ) -> CasesT:
        """Return what the metrics take. Every row has an outcome and a prediction."""

    @abstractmethod
    def strata(self, truth: TruthT) -> IntArray:
        """Number the groups that a split keeps in proportion, with -1 for no outcome."""

    @abstractmethod
    def simulate(self, n: int, rng: np.random.Generator) -> tuple[TruthT, Prediction, Prediction]:
        """Make up outcomes, a model and a weaker comparator on which every metric is defined."""

    @abstractmethod
    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> TruthT:
        """Make up an outcome for each prediction, under the options of a plan's `outcome`."""

    def made_up_truth(
        self, values: FloatArray, options: Mapping[str, Any], rng: np.random.Generator
    ) -> TruthT:
        """Draw outcomes that these predictions would fit well, for a rehearsal."""
        raise InputError(f"A {self.name} study cannot be rehearsed; read its validation results.")

    def outcome_columns(self, options: Mapping[str, Any]) -> list[str]:
        """Name the columns that hold the outcome, given a plan's `outcome` or the flags."""
        return [name for name in (*map(options.get, self.outcome_keys), self.own_column) if name]

    def under(self, options: Mapping[str, Any]) -> "AnyTask":
        """Return the task as a plan's `outcome` sets it up, where an option changes its metrics."""
        return self

    def leak_classes(self, truth: TruthT) -> IntArray:
        """Number, as `strata` does, the classes that a feature must not give away."""
        return self.strata(truth)

    def combine_outcomes(self, truth: TruthT, subject: IntArray, how: str) -> TruthT:
        """Return one outcome per subject. Subjects are numbered from 0."""
        raise InputError(f"The rows of the {self.name} task cannot be combined by subject.")

    def sampled(self, truth: TruthT, sampling: Sampling) -> TruthT:
        """Join a sampling design to the outcomes, if `weight` is an option."""
        raise InputError(f"Sampling weights do not apply to the {self.name} task.")

    def sampling_design(self, cases: CasesT, sampling: Sampling) -> SamplingDesign:
        """Say what the evaluated cases of such a sample stand for."""
        raise InputError(f"Sampling weights do not apply to the {self.name} task.")

    def sampling_doubt(
        self, metric: Metric, models: Sequence[CasesT], sampling: Sampling
    ) -> str | None:
        """Say why a design-based interval may be too narrow, in words that follow "With"."""
        return None

    def indeterminate_results(self, data: Data, settings: Settings) -> IndeterminateResults:
        """Count the first model's indeterminate results, if `indeterminate` is an option."""
        raise InputError(f"A {self.name} task has no indeterminate results.")

    def separate_classes(self, data: Data, settings: Settings) -> dict[str, Data]:
        """Return each class as a table of its own, where each is assessed in full."""
        return {}

    def measured(self, data: Data, progress: Progress | None) -> Data:
        """Do, once for all subgroups and resamples, what is costly for each case."""
        return data

    @property
    def class_metrics(self) -> Mapping[str, Metric]:
        """The metrics that its results give for each class."""
        return {}

    @property
    def class_headline(self) -> tuple[str, ...]:
        """Those of them that summaries show."""
        return self.headline if self.is_ragged else tuple(self.class_metrics)

    @property
    def compares_classes(self) -> bool:
        """Whether its results give each class a difference between two models."""
        return self.is_ragged

    def by_class(self, cases: CasesT) -> dict[str, tuple[int, OutcomeCounts, list[Metric]]]:
        """Return each class's size, counts and metrics, where those share the task's resamples."""
        return {}

    def combine_predictions(self, combined: FloatArray) -> FloatArray:
        """Finish predictions whose columns were each combined by subject."""
        return combined

    def prediction_shapes(self, truth: TruthT) -> list[tuple[int, ...]]:
        """Return the shapes that a model's predictions may have."""
        return [(len(truth),)]

    def probability_columns(self, truth: TruthT, values: FloatArray) -> slice | None:
        """Say which part of the predictions' last axis may hold probabilities, if any."""
        return None

    def validate_predictions(self, truth: TruthT, values: FloatArray, who: str) -> bool:
        """Refuse predictions that are out of range, and tell whether they are probabilities."""
        return False

    def fit_threshold(self, truth: TruthT, values: FloatArray, **rule: Any) -> float:
        """Choose a threshold by a rule. Only a task with the option `fitted_threshold` can."""
        raise InputError(f"A threshold cannot be fitted for the {self.name} task.")

    def classes(self, cases: CasesT) -> IntArray:
        """Return the class of each case, to resample by, if `class_resampling` is an option."""
        raise InputError(
            f"{self.name.capitalize()} data have no classes to resample by; set resample to auto."
        )

    def counts(self, truth: TruthT, cases: CasesT) -> OutcomeCounts:
        """Count the evaluated cases by outcome."""
        return {}

    def details(
        self, truth: TruthT, cases: CasesT, cluster: IntArray | None, settings: Settings
    ) -> TaskDetails:
        """Return the settings in force, and results that are no metric."""
        return {}

    def curves(
        self, truth: TruthT, cases: CasesT, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        """Return the curves by name, each a short list of points."""
        return {}

    def ranking(self, values: FloatArray) -> FloatArray:
        """Return one number per case, by which like predictions lie next to each other."""
        return values if values.ndim == 1 else values[:, 0]

    def paired_tests(
        self, first: CasesT, second: CasesT, cluster: IntArray | None
    ) -> dict[str, PairedTest]:
        """Test whether two models differ. A subject's rows are never treated as independent."""
        return {}

    def worst_case(self, truth: TruthT, data: Data, settings: Settings) -> Measured:
        """Return the results with every case that is left out counted against the model."""
        return {"n": len(truth), "metrics": {}}

    def warnings(
        self, truth: TruthT, model: Model, cases: CasesT, metrics: MetricEntries
    ) -> Warnings:
        """Warn of what looks wrong with the outcomes or the predictions."""
        yield from ()

    def prediction_warnings(self, data: Data) -> Warnings:
        """Warn of what looks wrong with any model's predictions, reading no outcome."""
        yield from ()

    def conventions(self, truth: TruthT, cases: CasesT) -> Warnings:
        """Say where a rule has settled how the outcomes of a table, or a subgroup, are read."""
        yield from ()

    def unmet_by_outcomes(self, truth: TruthT) -> Mapping[str, str]:
        """Return the needs that these outcomes leave unmet under the settings, for any model."""
        return {}

    def scarcity(self, cases: CasesT) -> str | None:
        """Say what is too few for resampled intervals, in words that follow "With"."""
        return None

    def interval_doubt(self, metric: Metric, models: Sequence[CasesT]) -> str | None:
        """Say, in the same way, why one metric's interval may be too narrow."""
        return None

    def too_few_to_train(self, strata: IntArray, fewest: int) -> str | None:
        """Say why subjects of these strata can neither train nor score a model."""
        return None

    def precision(self, group: Group) -> float:
        """Return a weight that follows the precision of a group's result, but not the result."""
        return float(group["n"])

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        """Summarise a set's predictions and outcomes, to compare it with development."""
        return {"score": sample.mean_of(np.atleast_2d(sample.model.values.T)[0], level)}

    def diagnoses(
        self, sample: "Sample", level: float, rng: Sequence[np.random.Generator]
    ) -> Diagnoses:
        """Return further analyses of a set by name. There are two random streams for them."""
        return {}


AnyTask = Task[Any, Any]
