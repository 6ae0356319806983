"""Drawing a benchmark's splits and seeds, and turning fits into scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sequester.errors import InputError, counted
from sequester.files import Json
from sequester.metrics.arrays import FloatArray
from sequester.study.benchmark.fits import (
    Fit,
    Fitted,
    KeptFits,
    Procedure,
    keep_fit,
    load_fit,
    procedure_for,
)
from sequester.study.models.output import Values
from sequester.study.models.scoring import Score, Scorer
from sequester.study.sets.store import StoredSets
from sequester.study.workers import as_finished, compute_for
from sequester.trail.digests import digest_of
from sequester.trail.records.rows import Mask

LEVEL = 0.95


class Runner:
    """The benchmark's procedures on the labelled development rows."""

    def __init__(self, stored: StoredSets) -> None:
        self.stored, self.plan = stored, stored.plan.benchmark
        self.scorer = Scorer(self.plan, stored.plan.outcome, "benchmark")
        self._procedures = {name: procedure_for(stored, name) for name in self.plan.models}
        self._kept = {name: KeptFits(stored, each) for name, each in self._procedures.items()}
        self.sample = self._procedures[self.plan.models[0]].sample
        self.subjects = self.sample.by_subject()
        self.tests = [
            self.subjects.share(self.plan.size, draw=self.draw(run), setting="benchmark.size")
            for run in range(self.plan.runs)
        ]
        """For each run, the rows that are scored."""
        self.warnings: list[Json] = []
        self.made: set[Path] = set()
        self.used: set[Path] = set()

    def draw(self, *parts: object) -> str:
        """Name a random draw, which the benchmark's seed then fixes."""
        return " ".join(str(part) for part in ("benchmark", self.plan.seed, *parts))

    def fit(self, model: str, run: object, *, test: Mask, train: Mask | None = None) -> Fit:
        """Describe a fit with that run's seeds. No two models share a seed."""
        seed, search_seed = (
            int(digest_of(self.draw(run, model, source))[:8], 16) // 2
            for source in ("seed", "search")
        )
        return Fit(model, ~test if train is None else train, test, seed, search_seed)

    def test_to_train(self, test: Mask, train: Mask) -> float:
        """Return the ratio of the two parts' numbers of subjects."""
        of_row = self.subjects.of_row
        return len(np.unique(of_row[test])) / len(np.unique(of_row[train]))

    def finish(self, fits: Sequence[Fit], description: str) -> None:
        """Run the fits that are not kept yet, and keep each as soon as it is done."""
        plan = self.stored.plan
        wanted = {self._kept[fit.model].path(fit): fit for fit in fits}
        self.used |= wanted.keys()
        missing = {path: fit for path, fit in wanted.items() if load_fit(path) is None}
        computes = {
            name: compute_for(
                plan.models[name],
                plan.compute,
                fits=len(missing),
                cells=procedure.sample.features.size,
            )
            for name, procedure in self._procedures.items()
        }
        for compute in dict.fromkeys(computes.values()):
            paths = [path for path, fit in missing.items() if computes[fit.model] == compute]
            tasks = [(self._procedures[missing[path].model], missing[path]) for path in paths]
            for done, fitted in as_finished(_run, tasks, compute=compute, description=description):
                keep_fit(paths[done], fitted)
                self.made.add(paths[done])

    def fitted(self, fit: Fit) -> Fitted:
        """Return a finished fit's predictions."""
        path = self._kept[fit.model].path(fit)
        fitted = load_fit(path)
        if fitted is None:
            raise InputError(f"{path} was removed while the benchmark ran; run it again.")
        return fitted

    def score(self, fit: Fit, values: Values | None = None) -> Score:
        """Score a finished fit, or other predictions for its test rows."""
        assert self.sample.truth is not None
        values = self.fitted(fit)["values"] if values is None else values
        return self.scorer.score(self.sample.truth.take(fit.test), values)

    def scores(self, table: Sequence[Sequence[Fit]], description: str) -> FloatArray:
        """Run and score a table of fits, whose each row shares its test rows.

        A row that no fit can score is NaN, as when the test rows hold one class. Leaving out a
        row that only some fits fail on would favour those, so that is refused.
        """
        self.finish([fit for row in table for fit in row], description)
        values = []
        for row in table:
            scores = [self.score(fit) for fit in row]
            undefined = np.isnan([score.value for score in scores])
            if undefined.any() and not undefined.all():
                position = int(undefined.argmax())
                raise self.undefined(row[position], scores[position])
            values.append([score.value for score in scores])
        return np.array(values)

    def defined(self, table: Sequence[Sequence[Fit]], scores: FloatArray) -> FloatArray:
        """Return the rows of `scores` that are defined, of which there must be two."""
        undefined = np.isnan(scores).any(axis=1)
        if (~undefined).sum() < 2:
            fit = table[int(undefined.argmax())][0]
            raise self.undefined(fit, self.score(fit))
        return np.asarray(scores[~undefined])

    def undefined(self, fit: Fit, score: Score) -> InputError:
        """Explain a score that the benchmark cannot do without."""
        return InputError(
            f"The {self.scorer.metric.name} of {fit.model} is undefined on a split of "
            f"{counted(int(fit.test.sum()), 'case')}. {score.reason} Choose another "
            "benchmark.metric, or raise benchmark.size."
        )

    def warn(self, code: str, message: str) -> None:
        """Add a warning to the results."""
        self.warnings.append({"code": code, "message": message})


def _run(task: tuple[Procedure, Fit]) -> Fitted:
    procedure, fit = task
    return procedure.run(fit)
