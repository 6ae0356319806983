"""A study as an audit reads it: one fixed history, and the files in `reports/`."""

import copy
import csv
import io
import itertools
import json
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from sequester.errors import AbsentFileError, RefusedError
from sequester.files import Json
from sequester.plan.plan import ROLES
from sequester.schema.results import (
    BenchmarkFile,
    CurvesFile,
    OpenSet,
    ResultsFile,
    SealedSet,
    SetResults,
    Versioned,
    open_sets,
)
from sequester.schema.validation import validated
from sequester.study.gate.current_state import CurrentState
from sequester.study.labels.released import refuse_other_custody
from sequester.study.models.named_paths import UnpinnedFileError
from sequester.study.result_files import FORMAT, cohort_files, estimate_files, result_files
from sequester.study.study import Study
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History

STAGE_FILES = {"evaluate": "estimates.json", "bootstrap_ci": "results.json"}
RENDERINGS = ("report.html", "report.md")
BENCHMARK = "benchmark/results.json"

_MOST_READINGS = 64
_SHAPES: dict[str, type] = {
    BENCHMARK: BenchmarkFile,
    "curves.json": CurvesFile,
    **dict.fromkeys(STAGE_FILES.values(), ResultsFile),
}


class Snapshot(Study):
    """A study that needs no repository, and that reads each report file once."""

    def __init__(self, root: Path, history: History, *, checked_out: Collection[str]) -> None:
        super().__init__(root)
        self.file_cache = None
        self._history, self._checked_out = history, checked_out
        refuse_other_custody(self.plan, history)
        self._contents: dict[str, bytes] = {}
        self.matched_freezes: set[str] = set()
        """The freezes that the raw data was found to match."""

    def history(self) -> History:
        """Return the history under audit."""
        return self._history

    def freezes_in_force(self, history: History, name: str) -> list[Freeze]:
        """Put first the freeze that the data matches, as the pipeline's own files would."""
        freezes = history.freezes_in_force(name, checked_out=self._checked_out)
        return sorted(freezes, key=lambda freeze: freeze.entry.id not in self.matched_freezes)

    def as_released(self) -> "Snapshot":
        """Return the study with its ledger read by the rules of 0.1.0."""
        released = copy.copy(self)
        released._history = History(self._history.entries, as_released=True)
        return released

    def readings(self) -> Iterator["Snapshot"]:
        """Yield the study under each choice of freezes that its data could match.

        There is a choice only without the data, and after clones froze a set differently.
        """
        if self.matched_freezes:
            yield self
            return
        choices = []
        for name in self.plan.held_out:
            by_content: dict[str, str] = {}
            for freeze in self.freezes_in_force(self._history, name):
                by_content.setdefault(freeze.digest(), freeze.entry.id)
            choices.append(list(by_content.values()))
        for chosen in itertools.islice(itertools.product(*filter(None, choices)), _MOST_READINGS):
            reading = copy.copy(self)
            reading.matched_freezes = set(chosen)
            yield reading

    @cached_property
    def current(self) -> CurrentState | None:
        """The study's present state, if it has predictions from its plan and data."""
        current = CurrentState(self)
        try:
            return None if current.predictions is None else current
        except (AbsentFileError, UnpinnedFileError):
            return None

    @cached_property
    def report_names(self) -> list[str]:
        """Every file that the pipeline keeps in `reports/` under this plan."""
        task, cohorts = self.plan.task, self.plan.sets_of("external")
        of_a_role = [*estimate_files({}), *result_files({}, role="test", task=task, more={})]
        of_cohorts = cohort_files(
            dict.fromkeys(cohorts, SealedSet(state="sealed", reason="")), cohorts=cohorts, task=task
        )
        return [
            *(f"{role}/{name}" for role in ROLES for name in of_a_role),
            *(f"cohorts/{name}" for name in of_cohorts),
            BENCHMARK,
            *RENDERINGS,
        ]

    def content(self, name: str) -> bytes:
        """Return a file of `reports/`, the same every time."""
        if name not in self._contents:
            try:
                self._contents[name] = (self.reports / name).read_bytes()
            except FileNotFoundError:
                raise RefusedError(f"reports/{name} is missing. Run `dvc repro`.") from None
        return self._contents[name]

    def stored(self, name: str) -> Any:
        """Return what a JSON or CSV file of `reports/` holds."""
        try:
            value = parsed(name, self.content(name).decode())
            if (
                isinstance(value, dict)
                and "format" in value
                and validated(value, Versioned)["format"] > FORMAT
            ):
                raise RefusedError(f"reports/{name} has a newer format. Upgrade Sequester.")
            if shape := _SHAPES.get(name) or _SHAPES.get(name.partition("/")[2]):
                validated(value, shape)
        except (ValueError, RecursionError, csv.Error) as error:
            raise RefusedError(
                f"reports/{name} is damaged ({error}). Restore it from git, or run `dvc repro`."
            ) from None
        return value

    def sets(self, role: str, stage: str) -> dict[str, SetResults]:
        """Return what a stage stored of a role's sets, less the curves."""
        return dict(self.stored(f"{role}/{STAGE_FILES[stage]}")["sets"])

    def shown_open(self) -> dict[str, OpenSet]:
        """Return the results of the held-out sets that the report shows."""
        stored = self.sets("test", "bootstrap_ci") | self.sets("external", "bootstrap_ci")
        return open_sets({name: stored[name] for name in self.plan.held_out if name in stored})


def parsed(name: str, text: str) -> Any:
    """Read a report file's text as JSON, or as rows if it is a CSV file."""
    if name.endswith(".csv"):
        return list(csv.reader(io.StringIO(text)))
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Refuse a repeated key, of which a person would read one value and a program the other."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key occurs twice")
    return mapping
