"""What each entry's writer knew, for a whole ledger in one pass."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sequester.trail.ledger.entry import Entry


@dataclass(frozen=True)
class Ancestors:
    """The ids of the entries that an entry's parents lead back to, as one bit each."""

    bits: int
    positions: dict[str, int]

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self.positions and bool(self.bits >> self.positions[entry_id] & 1)


def with_ancestors(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Ancestors]]:
    """Pair each entry, given parents first, with its ancestors."""
    positions = {entry.id: position for position, entry in enumerate(entries)}
    children_left = Counter(parent for entry in entries for parent in entry.parents)
    handed_down: dict[str, int] = {}
    for entry in entries:
        bits = 0
        for parent in entry.parents:
            bits |= handed_down[parent]
            children_left[parent] -= 1
            if not children_left[parent]:
                del handed_down[parent]
        yield entry, Ancestors(bits, positions)
        handed_down[entry.id] = bits | 1 << positions[entry.id]
