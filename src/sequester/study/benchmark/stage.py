"""The `benchmark` stage. It reads development data only, and never opens the ledger."""

from pathlib import Path
from typing import TYPE_CHECKING

from sequester.errors import counted
from sequester.files import Json, json_text, remove_others, write_atomically
from sequester.plan.yaml12 import load_yaml, read_plan_text
from sequester.terminal import warn

if TYPE_CHECKING:
    from sequester.study.study import Study

_RESULTS = Path("reports/benchmark/results.json")


def is_left_empty(root: Path) -> bool:
    """Tell whether the plan says `benchmark: {}`, without loading what checks the rest of it."""
    plan = load_yaml(read_plan_text(root / "params.yaml"), source="params.yaml")
    return isinstance(plan, dict) and plan.get("benchmark") == {}


def write_off(root: Path) -> None:
    """Say that there is no benchmark, and remove all that an earlier one left."""
    path = root / _RESULTS
    remove_others(path.parent, keep=[path.name])
    write_atomically(path, json_text({"format": 1, "state": "off"}))


def run_benchmark(study: "Study") -> None:
    """Write `reports/benchmark/results.json`, which says "off" unless the plan lists models."""
    if not study.plan.benchmark.models:
        write_off(study.root)
        return

    from sequester.study.benchmark.results import benchmark_results
    from sequester.study.benchmark.runner import Runner
    from sequester.study.sets.store import StoredSets

    path = study.root / _RESULTS
    # Results of an earlier plan must not outlive a run that fails.
    path.unlink(missing_ok=True)
    runner = Runner(StoredSets(study))
    results = benchmark_results(runner)
    write_atomically(path, json_text({"format": 1, "state": "done", **results}))
    kept = len(runner.used - runner.made)
    print(
        f"Benchmarked with {counted(len(runner.used), 'fit')}, {kept:,} of them kept from before."
    )
    _print_findings(results)


def _print_findings(results: Json) -> None:
    for comparison in results["comparisons"]:
        print(comparison["summary"])
    if sweep := results.get("sweep"):
        print(
            f"The strongest {sweep['param']} within {sweep['margin']:g} of the best "
            f"{results['metric']} is {sweep['values'][sweep['chosen']]}."
        )
    for warning in results["warnings"]:
        warn(warning["message"])
