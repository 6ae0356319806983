"""The inner parts of stored files, as their readers need them.

Code handles these parts as plain mappings. The types here only check a stored file.
"""

import base64
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from sequester.schema.entries import StoredCases
from sequester.schema.results import CodedWarning

_DIGEST_BYTES = 8

Number = float | None
Count = Annotated[int, Field(ge=0, le=2**53)]


class Remarked(TypedDict, total=False):
    """Any part may say why it is undefined, or warn."""

    reason: str | None
    warning: str | None


class Limits(Remarked, total=False):
    """A value with its interval."""

    estimate: Number
    low: Number
    high: Number


class Scores(Remarked):
    """One procedure over the paired runs."""

    mean: Number
    sd: Number
    scores: list[Number]


class StoredOutperforming(Limits):
    """How often one procedure beat another."""

    wins: Count
    ties: Count
    losses: Count
    meaningful: float
    verdict: str | None


class DifferenceTest(Limits, total=False):
    """The corrected t test, or the 5x2cv tests."""

    difference: Number
    t: Number
    p: Number
    p_holm: Number
    f_p: Number


class StoredComparison(TypedDict):
    """Two procedures on the same runs."""

    model: str
    against: str
    summary: str
    outperforming: StoredOutperforming
    corrected_t: DifferenceTest
    five_by_two: NotRequired[DifferenceTest]


class StoredSpread(Limits):
    """The variation from one source."""

    sd: Number


class StoredSearchCurve(Remarked):
    """The score to expect from each number of trials."""

    budget: list[Count]
    validation: list[Number]
    test: list[Number]


class StoredPowerLaw(Remarked, total=False):
    """The fit to a learning curve."""

    a: Limits
    b: Limits
    c: Limits
    curve: dict[str, list[Number]]


class SizeNeeded(Limits):
    """The training size at which a learning curve reaches a score."""

    score: float
    size: Number


class StoredLearningCurve(Remarked):
    """The score at each training size."""

    sizes: list[Count]
    mean: list[Number]
    low: list[Number]
    high: list[Number]
    fit: StoredPowerLaw
    target: NotRequired[SizeNeeded]


class Sweep(Remarked):
    """The score at each value of one parameter."""

    model: str
    param: str
    values: list[Any]
    mean: list[Number]
    sd: list[Number]
    margin: float
    best: Count | None
    chosen: Count | None


class SiteScores(Limits):
    """One procedure at each site."""

    same_site: list[Number]
    left_out: list[Number]
    ranks: list[Number]
    drop: Number
    mean_rank: Number


class RankTest(Remarked):
    """Friedman's test over the sites."""

    mean_ranks: dict[str, float]
    different: list[list[str]]
    critical_difference: NotRequired[Number]
    p: Number


class Replication(TypedDict):
    """The sites at which one procedure beat another."""

    model: str
    against: str
    p: list[Number]
    count: Count
    sites: list[str]


class Sites(Remarked):
    """Runs with each site left out."""

    column: str
    names: list[str]
    n: list[Count]
    left_out_sites: dict[str, str]
    models: dict[str, SiteScores]
    friedman: NotRequired[RankTest]
    replicability: NotRequired[list[Replication]]


class DoneBenchmark(TypedDict):
    """`benchmark/results.json`, when its state is `done`."""

    metric: str
    label: str
    higher_is_better: bool
    level: float
    n: Count
    runs: Count
    models: Annotated[dict[str, Scores], Field(min_length=1)]
    comparisons: list[StoredComparison]
    warnings: list[CodedWarning]
    variance: NotRequired[dict[str, dict[str, StoredSpread]]]
    search: NotRequired[dict[str, StoredSearchCurve]]
    learning_curve: NotRequired[dict[str, StoredLearningCurve]]
    sweep: NotRequired[Sweep]
    sites: NotRequired[Sites]


class Level(TypedDict):
    """One value of a feature that is text."""

    level: str
    typed: NotRequired[str]
    count: Count
    share: Number


class FeatureSummary(Remarked, total=False):
    """What may be shown of a feature."""

    missing: Count
    other: Count
    count: Count
    share: Number
    q1: Number
    median: Number
    q3: Number
    levels: list[Level]


class DescribedFeature(FeatureSummary):
    """A row of the cohort table."""

    name: str


class CohortTable(TypedDict):
    """A set's description."""

    n: Count
    features: list[DescribedFeature]


class ByChance(Remarked, total=False):
    """The miscalibration that true risks would show."""

    mean: Number
    high: Number
    p: Number


class BrierParts(Remarked, total=False):
    """The decomposition of the Brier score."""

    miscalibration: Number
    discrimination: Number
    uncertainty: Number
    if_calibrated: ByChance


class GroupingLoss(Limits, total=False):
    """The lower bound on the grouping loss."""

    n: Count
    noise: Number
    bins: list[dict[str, Any]]


class Diagnosis(TypedDict, total=False):
    """The parts of a diagnosis that every study may have."""

    brier: BrierParts
    grouping_loss: GroupingLoss


class SetDetails(TypedDict, total=False):
    """What `ResultsFile` leaves open in a set."""

    description: CohortTable
    diagnosis: Diagnosis
    confusion: dict[str, Any]
    threshold: float


def _whole(details: SetDetails) -> SetDetails:
    """Refuse a part that lacks one of the keys which are always written together."""
    together: list[tuple[Mapping[str, object], tuple[str, ...]]] = []
    for row in details["description"]["features"] if "description" in details else ():
        together += [(row, ("median", "q1", "q3")), (row, ("count", "share"))]
    diagnosis, confusion = details.get("diagnosis", {}), details.get("confusion", {})
    together += [
        (diagnosis.get("brier", {}).get("if_calibrated", {}), ("mean", "high")),
        (diagnosis.get("grouping_loss", {}), ("estimate", "n", "noise", "bins")),
        (confusion, ("tp", "fp", "fn", "tn")),
        (confusion, ("classes", "matrix")),
    ]
    if "tp" in confusion:
        together.append((details, ("confusion", "threshold")))
    for part, keys in together:
        if keys[0] in part and (lacking := [key for key in keys if key not in part]):
            raise ValueError(f"{keys[0]} is there without {lacking[0]}")
    return details


class ResultsDetails(TypedDict):
    """`results.json` or `estimates.json`."""

    sets: dict[str, Annotated[SetDetails, AfterValidator(_whole)]]


def _one_digest_per_case(cases: StoredCases) -> StoredCases:
    packed = [cases["ids"], cases["subjects"], *(each["digests"] for each in cases["contents"])]
    size, *others = {len(base64.b64decode(each)) for each in packed if each is not None}
    if others or size % _DIGEST_BYTES:
        raise ValueError("each list must hold one digest per case")
    return cases


class CasesDetails(TypedDict):
    """The body of an entry that lists cases."""

    cases: Annotated[StoredCases, AfterValidator(_one_digest_per_case)]
