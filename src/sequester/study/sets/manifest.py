"""The split stage's account of its files, which can be read without opening any of them."""

import json
from dataclasses import dataclass

from sequester.files import Json, json_text, write_atomically
from sequester.plan.flat import flat_keys, under
from sequester.plan.plan import Plan
from sequester.study.study import Study
from sequester.trail.digests import digest_of

_MANIFEST = "sets.json"


@dataclass(frozen=True)
class Manifest:
    """What the split stage made."""

    plan: str
    """A digest of the plan's keys that the stage used."""
    classes: list[str] | None
    sets: dict[str, Json]
    """By set: `n`, `subjects`, the `headers` as typed, and the digests of its `columns`."""
    withheld: int
    notes: list[str]

    def columns(self, name: str) -> dict[str, str]:
        """Return a set's column digests."""
        return dict(self.sets[name]["columns"])


def split_keys_digest(plan: Plan) -> str:
    """Digest the plan's keys that decide the split stage's files."""
    return digest_of(under(flat_keys(plan), "data", "outcome", "split.test", "split.seed"))


def write_manifest(study: Study, manifest: Manifest) -> None:
    """Mark the stage's files as complete."""
    write_atomically(study.features / _MANIFEST, json_text(vars(manifest)))


def discard_manifest(study: Study) -> None:
    """Mark the stage's files as out of date, for DVC and for the later stages."""
    (study.features / _MANIFEST).unlink(missing_ok=True)


def current_manifest(study: Study) -> Manifest | None:
    """Return the manifest, unless the stage has not run under the present plan."""
    try:
        manifest = Manifest(**json.loads((study.features / _MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return manifest if manifest.plan == split_keys_digest(study.plan) else None
