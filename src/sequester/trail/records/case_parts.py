"""Spreading the digests of millions of cases over several entries, since git hosts limit files."""

import json
from collections.abc import Mapping

from sequester.errors import RefusedError
from sequester.schema.entries import DevelopmentBody, FreezeBody, PartBody, StoredCases
from sequester.schema.validation import validated
from sequester.trail.ledger.entry import Entry, short
from sequester.trail.ledger.ledger import Ledger

MOST_CHARACTERS = 40_000_000
"""GitHub warns of a file over 50 MB, and refuses one over 100 MB."""


def append_with_cases(ledger: Ledger, kind: str, body: DevelopmentBody | FreezeBody) -> None:
    """Record an entry that lists cases, after their parts if they are too many for one."""
    cases = body["cases"]
    text = json.dumps(cases, separators=(",", ":"))
    if len(text) <= MOST_CHARACTERS:
        ledger.append(kind, body)
        return
    starts, parts = range(0, len(text), MOST_CHARACTERS), []
    for number, start in enumerate(starts, start=1):
        part: PartBody = {
            "summary": f"Part {number} of {len(starts)} of the digests of {body['n']:,} cases",
            "text": text[start : start + MOST_CHARACTERS],
        }
        parts.append(ledger.append("part", part, format=2).id)
    outline: StoredCases = {**cases, "ids": "", "subjects": None, "contents": [], "parts": parts}
    outline.pop("known_as", None)
    ledger.append(kind, {**body, "cases": outline}, format=2)


def joined(cases: StoredCases, parts: Mapping[str, Entry[PartBody]]) -> StoredCases:
    """Return an entry's cases in full."""
    if "parts" not in cases:
        return cases
    try:
        text = "".join(parts[key].body["text"] for key in cases["parts"])
        return validated(json.loads(text), StoredCases)
    except (KeyError, ValueError):
        named = ", ".join(map(short, cases["parts"]))
        raise RefusedError(
            f"The ledger entries {named} do not join to a list of cases, so Sequester did not "
            "write them. Run `sequester verify`."
        ) from None
