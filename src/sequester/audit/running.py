"""Running checks in turn, so that damage fails one check and does not hide the others."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from sequester.audit.corrections import verify_corrections
from sequester.audit.looks import verify_looks
from sequester.audit.snapshot import Snapshot
from sequester.errors import SequesterError
from sequester.files import Json
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import Entry, in_order, missing_parents
from sequester.trail.ledger.integrity import readable_entries
from sequester.trail.records.history import History
from sequester.trail.records.order import verify_order


class Audit:
    """The checks made so far."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.entries: list[Entry] = []
        self.study: Snapshot | None = None
        self.is_outdated = False
        """Whether some files agree with the ledger only as 0.1.0 read it."""

    @property
    def passed(self) -> bool:
        """Whether no check found a problem."""
        return all(check.passed for check in self.checks)

    @property
    def problems(self) -> list[str]:
        """What the checks found wrong, in their order."""
        return [problem for check in self.checks for problem in check.problems]

    def to_json(self) -> Json:
        """Return what `sequester verify --json` prints."""
        return {
            "passed": self.passed,
            "complete": not any(check.unchecked for check in self.checks),
            "checks": [
                {"name": check.name, "status": check.status} | asdict(check)
                for check in self.checks
            ],
        }

    def run(self, name: str, check: Callable[[], Check]) -> None:
        """Make one check. Whatever stops it is a failure."""
        with self.failing_as(name):
            self.checks.append(check())

    def run_on(self, name: str, check: Callable[[Snapshot], Check]) -> None:
        """Make a check of the study's files, which may be right by the release that made them."""
        assert self.study is not None
        with self.failing_as(name):
            outcome = check(self.study)
            if not outcome.passed and self.study.history().is_from_0_1:
                as_released = check(self.study.as_released())
                if as_released.passed:
                    outcome, self.is_outdated = as_released, True
            self.checks.append(outcome)

    def tell_corrections(self) -> None:
        """Add a check that names what 0.1.0 got wrong, if it got anything wrong."""
        assert self.study is not None
        with self.failing_as("corrections"):
            self.checks += verify_corrections(self.study, is_outdated=self.is_outdated)

    @contextmanager
    def failing_as(self, name: str) -> Iterator[None]:
        """Turn an error into a failed check."""
        try:
            yield
        except (SequesterError, OSError) as error:
            self.checks.append(Check(name, [" ".join(str(error).split())]))
        except Exception as error:
            # Stored files are validated as they are read, so this says nothing against them.
            problem = (
                f"Sequester itself failed during this check ({error!r}), which is therefore not "
                "made. That is no finding about the study; please report it as a fault."
            )
            self.checks.append(Check(name, [problem]))

    def read_history(self, contents: Mapping[str, bytes]) -> History | None:
        """Check the order of events, and return the history if the ledger gives one."""
        self.entries = readable_entries(contents)
        if missing_parents(self.entries):
            return None
        self.entries = in_order(self.entries)
        self.run("order", lambda: verify_order(self.entries))
        if not self.checks[-1].passed:
            return None
        with self.failing_as("looks"):
            history = History(self.entries)
            self.checks.append(verify_looks(history))
            return history
        return None

    def read_study(
        self, root: Path, history: History | None, *, checked_out: Collection[str]
    ) -> Snapshot | None:
        """Open the plan, or say that nothing which rests on plan and ledger is checked."""
        if history is not None:
            with self.failing_as("plan"):
                self.study = Snapshot(root, history, checked_out=checked_out)
        if self.study is None:
            skipped = "No data, result or report was checked. Fix the failures, and verify again."
            self.checks.append(Check("results", unchecked=[skipped]))
        return self.study
