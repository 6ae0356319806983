"""Which freeze the stored copy of a held-out set belongs to."""

from sequester.study.sets.manifest import current_manifest
from sequester.study.study import Study
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History


def freeze_of(study: Study, history: History, name: str) -> Freeze | None:
    """Return the freeze in force that the stored set matches, or else the newest."""
    freezes = [each for each in study.freezes_in_force(history, name) if each.n]
    matching = [freeze for freeze in freezes if is_stored(study, freeze)]
    return next(iter(matching or freezes), None)


def is_stored(study: Study, freeze: Freeze) -> bool:
    """Tell whether the split stage's files hold a freeze."""
    manifest = current_manifest(study)
    if manifest is None or freeze.set not in manifest.sets:
        return False
    stored = manifest.columns(freeze.set).items()
    return bool(freeze.entry.body["columns"].items() <= stored <= freeze.columns.items())
