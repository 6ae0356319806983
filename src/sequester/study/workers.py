"""Running independent tasks through joblib, on local cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from sequester.errors import InputError, SequesterError
from sequester.plan.models import ModelPlan
from sequester.plan.plan import ComputePlan
from sequester.progress import progress_bar

if TYPE_CHECKING:
    from distributed import Client

Task = TypeVar("Task")
Result = TypeVar("Result")

_MANY_FITS = 200
"""Fits that repay starting processes, each of which imports the libraries anew."""
_MANY_CELLS = 20_000_000
"""Cells of features, summed over the fits, that repay it too."""
_PATIENCE = 30
"""Seconds to wait for a scheduler, and then for its first worker."""


def run_all(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    compute: ComputePlan,
    description: str,
) -> list[Result]:
    """Apply a picklable function to each task, and return the results in order."""
    results = dict(as_finished(function, tasks, compute=compute, description=description))
    return [results[position] for position in range(len(tasks))]


def as_finished(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    compute: ComputePlan,
    description: str,
) -> Iterator[tuple[int, Result]]:
    """Yield each task's position and result as soon as it is done."""
    # Data bound in a partial travels with its task. Passed as an argument, Dask would store it
    # on one worker, and every task would be lost with that worker.
    calls = [partial(_numbered, function, position, task) for position, task in enumerate(tasks)]
    with progress_bar(description) as progress:
        progress(0, len(calls))
        for done, finished in enumerate(_run(calls, compute), start=1):
            progress(done, len(calls))
            yield finished


def compute_for(model: ModelPlan, compute: ComputePlan, *, fits: int, cells: int) -> ComputePlan:
    """Choose one process or all cores for fits on a table of features, unless the plan does.

    A `fit` command runs alone, since it may need the whole machine.
    """
    if model.search is not None:
        fits *= model.search.trials * model.search.folds + 1
    is_small = fits < _MANY_FITS and fits * cells < _MANY_CELLS
    if compute.jobs is None and (model.kind == "command" or is_small):
        return compute.model_copy(update={"jobs": 1})
    return compute


@contextmanager
def cluster(compute: ComputePlan) -> Iterator[None]:
    """Send the joblib work inside the block to the plan's scheduler, or to its share of cores."""
    if compute.scheduler is None and compute.jobs is None:
        yield
        return

    from joblib import parallel_config

    if compute.scheduler is None:
        with parallel_config(n_jobs=compute.jobs):
            yield
        return
    with (
        _connected(compute.scheduler) as client,
        parallel_config(backend="dask", client=client, n_jobs=-1),
    ):
        yield


def _numbered(function: Callable[[Task], Result], position: int, task: Task) -> tuple[int, Result]:
    return position, function(task)


def _run(calls: Sequence[Callable[[], Result]], compute: ComputePlan) -> Iterator[Result]:
    from joblib import Parallel, cpu_count, delayed

    if not calls:
        return
    jobs = -1 if compute.scheduler else min(compute.jobs or cpu_count(), len(calls))
    with cluster(compute):
        parallel = Parallel(n_jobs=jobs, return_as="generator_unordered", max_nbytes=None)
        try:
            yield from parallel(delayed(call)() for call in calls)
        except BrokenExecutor as error:
            raise SequesterError(
                f"A worker process died, perhaps for lack of memory ({type(error).__name__}). "
                "Lower compute.jobs and run the stage again."
            ) from error


@contextmanager
def _connected(address: str) -> Iterator["Client"]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "compute.scheduler needs Dask; install Sequester with its `dask` extra, or remove "
            "the key to use local cores."
        ) from None
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"compute.scheduler is {address!r}, where no Dask scheduler answers ({error}). Start "
            "one with `dask scheduler`, or remove the key to use local cores."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} has no worker; start one with `dask worker {address}`."
            ) from None
        try:
            yield client
        except (KilledWorker, CancelledError) as error:
            raise SequesterError(
                f"The cluster at {address} lost the work ({type(error).__name__}). See the logs "
                "of its scheduler and workers, and run the stage again."
            ) from error
