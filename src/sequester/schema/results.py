"""Results, as the library returns them and as `reports/` and the ledger store them.

A later release may add keys, so a reader allows those that it does not know.
"""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, cast

from typing_extensions import TypedDict

from sequester.schema.coefficients import LinearEquation
from sequester.schema.follow_up import FollowUp
from sequester.schema.indeterminate import IndeterminateRule

Standing = Literal["pre-specified", "amended", "planned reuse", "post hoc"]
Curve = list[dict[str, Any]]
"""The points of one line or histogram."""

LEADING_METRICS = {
    "c_index": "C",
    "auc": "AUC",
    "kappa_quadratic": "kappa",
    "mae": "MAE",
    "ap": "AP",
    "dice": "Dice",
}
"""The first of these that a result holds is the one that a line of the log quotes."""


class IfCalibrated(TypedDict):
    """The calibration error that true risks would show: its mean, and its upper quantile."""

    mean: float
    high: float


class PredictionInterval(TypedDict):
    """Where the value of a new cohort may fall."""

    low: float | None
    high: float | None


class EntryExtras(TypedDict, total=False):
    """What a closed form adds to a metric's entry."""

    numerator: int
    denominator: int
    warning: str


class BetweenImputations(TypedDict):
    """The variances behind Rubin's rules, on their scale. `fmi` is the information missing."""

    within: float
    between: float
    df: float
    fmi: float


class MetricEntry(EntryExtras):
    """A metric or a difference, with its limits. `reason` says why any of the three is null."""

    estimate: float | None
    low: float | None
    high: float | None
    method: str
    se: NotRequired[float]
    bias: NotRequired[float]
    undefined_resamples: NotRequired[int]
    if_calibrated: NotRequired[IfCalibrated]
    reason: NotRequired[str]
    rubin: NotRequired[BetweenImputations]
    # Of a value pooled over cohorts:
    scale: NotRequired[str]
    tau2: NotRequired[float | None]
    i2: NotRequired[float | None]
    q: NotRequired[float | None]
    q_p: NotRequired[float | None]
    prediction: NotRequired[PredictionInterval | None]
    cohorts: NotRequired[list[str]]
    weights: NotRequired[dict[str, float]]
    left_out: NotRequired[dict[str, str]]


MetricEntries = dict[str, MetricEntry]


class OutcomeCounts(TypedDict, total=False):
    """How the evaluated cases divide by outcome, in the tasks where they do."""

    events: int
    non_events: int
    events_by_horizon: int
    competing_events: int
    competing_by_horizon: int
    classes: dict[str, int]
    objects: int
    crowds: int
    detections: int
    structures: int
    missed: int
    false_alarms: int


class CaseCounts(OutcomeCounts):
    """The rows given, and those left out."""

    rows: int
    unlabelled: int
    unscored: int
    subjects: NotRequired[int]
    indeterminate: NotRequired[int]
    """The labelled rows that are left out as indeterminate. They are not among the unscored."""


class PairedTest(TypedDict):
    """A two-sided test of whether two models differ on the same cases."""

    p: float | None
    z: NotRequired[float | None]
    method: NotRequired[str]
    reason: NotRequired[str]
    only_model: NotRequired[int]
    only_against: NotRequired[int]


class CodedWarning(TypedDict):
    """A warning whose code never changes its meaning."""

    code: str
    message: str


class ConfusionTable(TypedDict, total=False):
    """Four cells; or the classes, and a matrix with a row for each true one."""

    tp: int
    fp: int
    fn: int
    tn: int
    classes: list[str]
    matrix: list[list[int]]


class Measured(TypedDict):
    """Metrics on `n` cases."""

    n: int
    metrics: MetricEntries


class ClassResults(Measured):
    """The results of one class. `n` counts its cases, or in detection its objects."""

    counts: NotRequired[OutcomeCounts]
    difference: NotRequired[MetricEntries]
    threshold: NotRequired[float]
    confusion: NotRequired[ConfusionTable]


class IndeterminateResults(TypedDict):
    """The labelled cases with no answer, their share of all results, and each rule's metrics."""

    rule: IndeterminateRule
    events: int
    non_events: int
    rate: MetricEntry
    rules: dict[IndeterminateRule, Measured]


class Comparator(TypedDict):
    """The comparator's own metrics, on the cases that both models scored."""

    n: NotRequired[int]
    threshold: NotRequired[float]
    metrics: MetricEntries
    indeterminate: NotRequired[IndeterminateResults]


class Group(Measured):
    """The results of a set, or of one level of a subgroup."""

    counts: CaseCounts
    difference: NotRequired[MetricEntries]


class SamplingDesign(TypedDict):
    """What the evaluated cases of a weighted sample stand for."""

    n_weighted: float
    n_effective: float
    strata: int
    df: int
    variance: str
    prevalence: float | None


class TaskDetails(TypedDict, total=False):
    """The settings under which a task was judged, and what it adds to its metrics."""

    threshold: float
    horizon: float
    censor_at_horizon: bool
    periods: dict[str, str]
    follow_up: FollowUp
    within: float
    outcome_mean: float
    outcome_sd: float
    target_prevalence: float
    confusion: ConfusionTable
    iou: float
    max_detections: int
    tolerance: float
    unit: str
    classes: dict[str, ClassResults]
    sampling: SamplingDesign


class Assessment(Group, TaskDetails):
    """What `sequester score --json` prints."""

    against: NotRequired[Comparator]
    tests: NotRequired[dict[str, PairedTest]]
    subgroups: NotRequired[dict[str, dict[str, Group]]]
    worst_case: NotRequired[Measured]
    indeterminate: NotRequired[IndeterminateResults]
    imputations: NotRequired[int]
    warnings: NotRequired[list[CodedWarning]]


Where = TypedDict(
    "Where",
    {
        "against": str,
        "threshold": float,
        "horizon": float,
        "subgroup": dict[str, str],
        "class": str,
    },
    total=False,
)
"""What sets a value apart from the main results."""


class VariantResults(Assessment):
    """The results with a further comparator, threshold or horizon."""

    where: Where


class JudgedCriterion(TypedDict):
    """One bound of a goal, and the limits that it was judged on."""

    goal: int
    set: str
    metric: str
    difference: bool
    above: float | None
    below: float | None
    met: bool | None
    estimate: float | None
    low: float | None
    high: float | None
    method: str | None
    reason: str | None
    where: NotRequired[Where]
    standing: NotRequired[Standing | None]


class Description(TypedDict):
    """The cohort table, with a row for each feature."""

    n: int
    features: list[dict[str, Any]]


class EarlierUse(TypedDict, total=False):
    """How many cases had been used when the look began, and the results of each kind apart."""

    looked_at: int
    disclosed: int
    developed_on: int
    reused: Assessment
    new: Assessment


class MetricSpread(TypedDict):
    """One metric over the validation splits in which it is defined."""

    mean: float | None
    sd: float | None
    min: float | None
    max: float | None
    undefined_splits: int


class SplitSpread(TypedDict):
    """Every metric over the validation splits."""

    method: str
    n_splits: int
    metrics: dict[str, MetricSpread]


class StageResults(Assessment, total=False):
    """What a stage computes for one set, and what the ledger records of a held-out one."""

    curves: dict[str, Curve]
    variants: list[VariantResults]
    goals: list[JudgedCriterion]
    diagnosis: dict[str, dict[str, Any]]
    description: Description
    reuse: EarlierUse
    splits: SplitSpread
    cohorts: list[str]


class AboutOpenSet(TypedDict):
    """A held-out set names the ledger's `record` that holds its results."""

    state: Literal["open"]
    standing: NotRequired[Standing]
    registration: NotRequired[str]
    record: NotRequired[str]
    diverged_from: NotRequired[str]
    note: NotRequired[str]


class OpenSet(AboutOpenSet, StageResults):
    """A set with its results."""


class SealedSet(TypedDict):
    """A held-out set that shows no number."""

    state: Literal["sealed"]
    reason: str


SetResults = OpenSet | SealedSet


def as_open(about: AboutOpenSet, results: Assessment) -> OpenSet:
    """Join a set's results to what is said about them."""
    return cast(OpenSet, {**about, **results})


def open_sets(sets: Mapping[str, SetResults]) -> dict[str, OpenSet]:
    """Keep the sets that have results."""
    return {name: results for name, results in sets.items() if results["state"] == "open"}


class SetSize(TypedDict):
    """A set's rows and subjects."""

    n: int
    subjects: int


class Flow(TypedDict):
    """The size of each set, and the rows that are used nowhere."""

    sets: dict[str, SetSize]
    withheld: int


class StudyFacts(TypedDict, total=False):
    """What the validation role's `results.json` says of the whole study."""

    flow: Flow
    notes: list[str]
    coefficients: dict[str, LinearEquation]


class Versioned(TypedDict):
    """Any stored file."""

    format: int


class ResultsFile(Versioned, StudyFacts):
    """`results.json` or `estimates.json`, in `reports/validation`, `test` or `external`."""

    sets: dict[str, SetResults]


class CurvesFile(Versioned):
    """`curves.json`: each set's curves by name."""

    sets: dict[str, dict[str, Curve]]


class BenchmarkFile(Versioned):
    """`benchmark/results.json`. docs/procedures.md lists what one that is done holds."""

    state: Literal["off", "done"]
