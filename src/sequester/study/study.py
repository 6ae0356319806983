"""A study's folder: its plan, its ledger, and where each stage keeps its files."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sequester.plan.reading import parse_plan
from sequester.plan.yaml12 import read_plan_text
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.read_only import is_read_only

if TYPE_CHECKING:
    from sequester.trail.records.freeze import Freeze
    from sequester.trail.records.history import History
    from sequester.trail.records.rows import Keying


class Study:
    """A study as it stands when a stage or a command starts."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.plan_text = read_plan_text(self.root / "params.yaml")
        self.plan = parse_plan(self.plan_text)
        self.raw = self.root / "data" / "raw"
        self.features = self.root / "data" / "features"
        self.labels = self.root / "data" / "labels"
        self.fitted = self.root / "data" / "models"
        self.predictions = self.root / "data" / "predictions"
        self.user_models = self.root / "models"
        self.reports = self.root / "reports"
        self.file_cache: Path | None = self.root / ".sequester" / "files.sqlite"
        """What is remembered of the cases' files. None where they must be read afresh."""
        self.keying: Keying | None = None
        """Set only in a vault, which alone can check a withheld column against its freeze."""

    @cached_property
    def ledger(self) -> Ledger:
        """The real repository's ledger, even when this folder is an experiment's copy."""
        return Ledger.open(self.root)

    @property
    def origin(self) -> Path:
        """The study's folder in the real repository."""
        return self.ledger.study

    def history(self) -> "History":
        """Read the ledger as it is now; in a read-only run, as this checkout committed it."""
        from sequester.trail.records.history import History

        if is_read_only():
            from sequester.trail.records.committed import committed_history

            return committed_history(self.ledger)
        return History(self.ledger.entries())

    def freezes_in_force(self, history: "History", name: str) -> "list[Freeze]":
        """Return the freezes that a set may match, newest first."""
        return history.freezes_in_force(name, checked_out=self.ledger.in_files())

    def refresh_state(self) -> "History":
        """Rebuild `ledger/state.json`, so that DVC sees what the ledger now holds."""
        from sequester.trail.records.state import write_state

        with self.ledger.locked():
            self.ledger.follow_remotes()
            history = self.history()
            for folder in {self.root, self.ledger.study}:
                write_state(history, folder)
        return history
