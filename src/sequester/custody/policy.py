"""`policy.yaml`: the custodian's rules, which nothing in a study can change."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sequester.plan.base import Count, Number, Section, Text
from sequester.plan.data import ReadPlan
from sequester.plan.reading import checked_yaml
from sequester.plan.yaml12 import read_plan_text

POLICY = "policy.yaml"


class Policy(Section):
    """A vault's `policy.yaml`."""

    format: Literal[1]
    custodian: Annotated[Text, Field(min_length=1)]
    """Who holds the data. The ledger and the report name them."""
    max_looks: Annotated[Count, Field(ge=0)]
    """How many looks each held-out case may have."""
    signers: str | None = None
    """An allowed-signers file in the vault. One of its keys must have signed a registration."""
    wrapper: Annotated[str, Field(min_length=1)] | None = None
    """`bubblewrap`, or a command under which a model runs. `{folder}` is all that it needs."""
    python: str | None = None
    """The interpreter inside the wrapper. By default, the one that runs `look`."""
    model_minutes: Annotated[Number, Field(gt=0)] = 600
    """How long a model may run on one set."""
    read_by_file: dict[str, ReadPlan] = {}
    """Reading settings for the vault's tables, by file name."""


def read_policy(folder: Path) -> Policy:
    """Read a vault's policy."""
    return checked_yaml(read_plan_text(folder / POLICY), Policy, source=f"the vault's {POLICY}")
