"""The outcome of one of the checks that `sequester verify` makes."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Check:
    """What a check found, in whole sentences."""

    name: str
    problems: list[str] = field(default_factory=list)
    """Each fails the check, and names its cause and the way on."""
    notes: list[str] = field(default_factory=list)
    """What the check covered, and what a reader should know."""
    unchecked: list[str] = field(default_factory=list)
    """What it could not check, and what would let it."""

    @property
    def passed(self) -> bool:
        """Whether the check found no problem."""
        return not self.problems

    @property
    def status(self) -> Literal["passed", "partial", "failed"]:
        """A check that found no problem but could not cover everything is `partial`."""
        if self.problems:
            return "failed"
        return "partial" if self.unchecked else "passed"
