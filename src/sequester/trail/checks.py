"""The outcome of one of the checks that `sequester verify` makes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Check:
    """What a check found, in whole sentences."""

    name: str
    problems: list[str] = field(default_factory=list)
    """Each fails the check, and names its cause and the way on."""
    notes: list[str] = field(default_factory=list)
    """What the check covered, and what it could not."""

    @property
    def passed(self) -> bool:
        """Whether the check found no problem."""
        return not self.problems
