"""The body of each kind of ledger entry. docs/ledger-format.md explains every key."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from sequester.schema.results import StageResults, Standing

Agreement = Literal["identical", "within tolerance", "diverged"]
Withhold = Literal["labels", "all"]


class StoredContents(TypedDict):
    """Each row's digest over some columns."""

    columns: list[str]
    coincidence: float
    digests: str


class StoredNames(TypedDict):
    """The digests under which earlier entries hold ids that are now spelled another way."""

    ids: str
    subjects: str


class StoredCases(TypedDict):
    """The digests by which cases are known again."""

    cohort: str
    named_by: str
    ids: str
    subjects: str | None
    contents: list[StoredContents]
    fingerprint: str | None
    known_as: NotRequired[StoredNames]
    moved_from: NotRequired[list[str]]
    parts: NotRequired[list[str]]


class PartBody(TypedDict):
    """A piece of a `StoredCases`, as JSON, that is too large for one entry."""

    summary: str
    text: str


class DevelopmentBody(TypedDict):
    """Cases released for training and validation."""

    n: int
    cases: StoredCases


class FreezeCustody(TypedDict):
    """Who holds a set, and what of it the study is not given."""

    key: str
    custodian: str
    withhold: Withhold
    outcome: list[str]
    table: str
    max_looks: int


class FreezeBody(TypedDict):
    """The membership and content of a held-out set."""

    set: str
    n: int
    rule: dict[str, Any]
    normalisation: int
    columns: dict[str, str]
    cases: StoredCases
    replaces: list[str]
    changes: list[str]
    reason: str | None
    same_cases_as: NotRequired[list[str]]
    custody: NotRequired[FreezeCustody]


class AddedColumnsBody(TypedDict):
    """A `freeze` that adds columns to an earlier one."""

    set: str
    extends: str
    columns: dict[str, str]


class StoredSketch(TypedDict):
    """What is kept of one model's predictions."""

    digest: str
    shape: list[int]
    scale: float
    sums: list[float]


class StoredDevelopment(TypedDict):
    """The development data and its predictions, as far as a held-out result reads them."""

    columns: dict[str, str | None]
    predictions: dict[str, StoredSketch]


class StoredPins(TypedDict):
    """What a registration commits to."""

    plan: dict[str, Any]
    code: dict[str, str]
    freeze: str
    training: str | None
    thresholds: dict[str, float]
    predictions: dict[str, StoredSketch]
    development: NotRequired[StoredDevelopment]
    fitted: NotRequired[dict[str, str | None]]


class RegistrationBody(TypedDict):
    """A commitment to one plan and its predictions, for one set."""

    set: str
    freeze: str
    pins: StoredPins
    models: dict[str, str | None]
    max_looks: int
    changes: list[str]
    reason: str | None
    amends: str | None
    params: str
    software: dict[str, str]


class AttemptCustody(TypedDict):
    """What a vault says of a look that it makes."""

    custodian: str
    number: int
    max_looks: int
    standing: Standing
    lowered_since: str | None
    model_run: Literal["wrapped", "unwrapped"] | None
    leakage_warnings: int
    failed_runs: int
    """Registrations whose model was given held-out cases, and which had no look."""


class AttemptBody(TypedDict):
    """Written before a set's labels are opened."""

    set: str
    registration: str
    stage: str
    predictions: dict[str, str]
    software: dict[str, str]
    custody: NotRequired[AttemptCustody]


class ResultBody(TypedDict):
    """Written before any number is shown. It holds `results`, or names the entry that does."""

    set: str
    registration: str
    stage: str
    attempt: str
    agreement: Agreement | None
    results: NotRequired[StageResults]
    same_as: NotRequired[str]
    corrected: NotRequired[list[str]]


class PooledBody(TypedDict):
    """The cohorts' results pooled."""

    set: str
    cohorts: dict[str, str]
    results: StageResults


class UseInCopy(TypedDict):
    """An entry in the ledger of a copy of the study's folder."""

    study: str
    entry: str
    is_look: bool


class DisclosureBody(TypedDict):
    """Labels or results that were seen outside the pipeline."""

    set: str
    freeze: str
    reason: str
    earlier: bool
    file: NotRequired[str]
    copy: NotRequired[UseInCopy]


BODIES: dict[str, type] = {
    "development": DevelopmentBody,
    "freeze": FreezeBody,
    "part": PartBody,
    "registration": RegistrationBody,
    "attempt": AttemptBody,
    "result": ResultBody,
    "pooled": PooledBody,
    "disclosure": DisclosureBody,
}


def shape_of(kind: str, body: dict[str, Any]) -> type | None:
    """Return the type of an entry's body. A signature or a timestamp is checked by its proof."""
    return AddedColumnsBody if kind == "freeze" and "extends" in body else BODIES.get(kind)
