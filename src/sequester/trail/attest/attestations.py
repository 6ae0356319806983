"""What signatures and timestamps share: the statement that they vouch for, and what it covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sequester.errors import RefusedError, listing
from sequester.files import Json
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import Entry, entry_count, short
from sequester.trail.ledger.ledger import Ledger

Status = Literal["trusted", "untrusted", "invalid"]


@dataclass(frozen=True)
class Credibility:
    """How far a signature or a token can be believed."""

    status: Status
    text: str
    """Who vouches for what, or why that is not to be believed."""


@dataclass(frozen=True)
class Attestation:
    """A signature or a timestamp, checked."""

    entry: Entry
    status: Status
    text: str
    covered: tuple[str, ...]
    """The entries before it: those that its parents lead back to."""
    later: tuple[str, ...]
    """The entries that it says nothing about: made afterwards, or in a clone not yet merged."""


def draft_over_heads(ledger: Ledger, kind: str, body: Json) -> Entry:
    """Return the next entry, whose content is the statement to be signed or stamped."""
    draft = ledger.draft(kind, body)
    if not draft.parents:
        raise RefusedError(
            f"The ledger is empty, so a {kind} would cover nothing. Run `dvc repro`."
        )
    return draft


def statement(entry: Entry, proof: str) -> bytes:
    """Return what was vouched for: the whole entry, less the key of its body that holds the proof.

    So heads, name, time, commit, meaning and summary are all bound, and none is stored twice.
    """
    return entry.with_body({key: entry.body[key] for key in entry.body if key != proof}).content()


def attestation(entry: Entry, verdict: Credibility, entries: Sequence[Entry]) -> Attestation:
    """Join a verdict to the part of the ledger that it is about."""
    parents = {each.id: each.parents for each in entries}
    reached: set[str] = set()
    waiting = list(entry.parents)
    while waiting:
        if (entry_id := waiting.pop()) not in reached:
            reached.add(entry_id)
            waiting.extend(parents.get(entry_id, ()))
    if absent := sorted(reached - parents.keys()):
        names = listing(map(short, absent))
        verdict = Credibility(
            "invalid", f"it was made over entries that this ledger lacks ({names})"
        )
    covered = tuple(each for each in parents if each in reached)
    later = tuple(each for each in parents if each not in reached and each != entry.id)
    return Attestation(entry, verdict.status, verdict.text, covered, later)


def as_check(name: str, attestations: Sequence[Attestation], entries: Sequence[Entry]) -> Check:
    """Word each attestation. Only a trusted one passes, or is said to cover anything."""
    kinds = {entry.id: entry.kind for entry in entries}
    problems, notes = [], []
    for each in attestations:
        label = f"{each.entry.kind.capitalize()} {short(each.entry.id)}"
        if each.status != "trusted":
            problems.append(f"{label} is {each.status}: {each.text}.")
            continue
        later = listing(f"{kinds[entry_id]} {short(entry_id)}" for entry_id in each.later)
        rest = f"Later, and not covered: {later}." if later else "None came later."
        notes.append(f"{label}: {each.text}. It covers {entry_count(len(each.covered))}. {rest}")
    return Check(name, problems, notes if attestations else [f"The ledger has no {name}."])
