"""A benchmark's numbers. They rest on development data, so only a fresh run can prove them."""

from sequester.audit.differences import is_reproduced, mismatches
from sequester.audit.snapshot import BENCHMARK, Snapshot, parsed
from sequester.files import Json, json_text
from sequester.study.result_files import FORMAT
from sequester.study.sets.store import StoredSets
from sequester.trail.checks import Check


def verify_benchmark(study: Snapshot, *, recompute: bool) -> Check:
    """Run the benchmark again if asked. Fits that the study has kept are not made again."""
    stored = study.stored(BENCHMARK)
    if not study.plan.benchmark.models:
        expected = {"state": "off"}
    elif recompute and study.current is not None:
        expected = {"state": "done", **_fresh_results(study)}
    else:
        unchecked = "The benchmark was not run again; --recompute does so in the study."
        return Check("benchmark", unchecked=[unchecked])
    problems = mismatches(
        f"reports/{BENCHMARK}",
        stored,
        parsed(BENCHMARK, json_text({"format": FORMAT, **expected})),
        source="what the plan gives",
        advice="It was edited, or is out of date: run `dvc repro -f -s benchmark`.",
        agree=is_reproduced,
    )
    return Check("benchmark", problems)


def _fresh_results(study: Snapshot) -> Json:
    from sequester.study.benchmark.results import benchmark_results
    from sequester.study.benchmark.runner import Runner

    return benchmark_results(Runner(StoredSets(study)))
