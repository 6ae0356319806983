"""What the scripts in `stages/` call. Studies keep copies of these calls, so none may be removed.

Each stage is a process of its own, so each method imports only what it needs.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sequester.errors import SequesterError
from sequester.files import Json, print_as_utf8

if TYPE_CHECKING:
    from sequester.study.study import Study


class Stages:
    """The pipeline's stages, for one study."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    @cached_property
    def _study(self) -> "Study":
        from sequester.study.software import warn_of_other_versions
        from sequester.study.study import Study

        study = Study(self._root)
        warn_of_other_versions(study)
        return study

    def split(self) -> None:
        """Check or make the freezes, and write the features and the labels apart."""
        from sequester.study.labels.stage import run_split

        run_split(self._study)

    def train_and_predict(self) -> None:
        """Fit the models on development data, and write their predictions for every set."""
        from sequester.study.models.stage import run_training
        from sequester.study.tracking import track_model_files
        from sequester.study.upstream import check_dependencies

        warnings = check_dependencies(self._study)
        with _stages_hidden_from_imports(self._study):
            run_training(self._study, warnings=warnings)
        track_model_files(self._study)

    def evaluate(self, *, role: str) -> None:
        """Write a role's estimates and curves."""
        from sequester.study.evaluation.stage import run_evaluation

        run_evaluation(self._study, role=role, stage="evaluate")

    def bootstrap(self, *, role: str) -> None:
        """Write a role's full results, with intervals."""
        from sequester.study.evaluation.stage import run_evaluation

        run_evaluation(self._study, role=role, stage="bootstrap_ci")

    def benchmark(self) -> None:
        """Compare training procedures, if the plan asks for it."""
        from sequester.study.benchmark.stage import is_left_empty, run_benchmark, write_off

        if is_left_empty(self._root):
            write_off(self._root)
            return
        with _stages_hidden_from_imports(self._study):
            run_benchmark(self._study)

    def summarise(self) -> Json:
        """Gather the stored results and the trail, for `sequester.report.write_report`."""
        from sequester.study.evaluation.summary import run_summary

        return run_summary(self._study)


@contextmanager
def _stages_hidden_from_imports(study: "Study") -> Iterator[None]:
    """Python looks in a script's folder first, so a model's `import evaluate` would run a stage."""
    hidden = [path for path in sys.path if Path(path).resolve() == study.root / "stages"]
    sys.path[:] = [path for path in sys.path if path not in hidden]
    try:
        yield
    finally:
        sys.path[:0] = hidden


@contextmanager
def stage(folder: str | Path = ".") -> Iterator[Stages]:
    """Open the study in a folder. An error ends the process with a message and no traceback."""
    print_as_utf8()
    try:
        yield Stages(Path(folder))
    except SequesterError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"Error: {error}. Fix that and run the stage again.", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted. Run `dvc repro` to go on.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
