"""Warning, before a look is spent, that the primary goal is unlikely to be met."""

from collections.abc import Mapping

import numpy as np

from sequester.errors import counted
from sequester.plan.evaluation import Criterion
from sequester.plan.plan import Plan
from sequester.schema.results import OpenSet
from sequester.study.result_files import read_results
from sequester.study.study import Study
from sequester.terminal import warn
from sequester.trail.records.freeze import Freeze

_UNLIKELY = 0.5


def warn_of_low_power(study: Study, freezes: Mapping[str, Freeze]) -> None:
    """Judge from the validation results and each set's size, and from nothing else."""
    path = study.reports / "validation" / "results.json"
    validation = read_results(path)["sets"].get("validation") if path.is_file() else None
    if validation is None or validation["state"] != "open":
        return
    held_out = [pair for pair in study.plan.evaluation.criteria if pair[1].set != "validation"]
    for position, criterion in held_out:
        if position != held_out[0][0] or criterion.set not in freezes:
            continue
        cases = freezes[criterion.set].cases
        n = len(np.unique(cases.subjects)) if study.plan.evaluation.combine else len(cases)
        chance = _chance(study.plan, criterion, validation, n=n)
        if chance is not None and chance < _UNLIKELY:
            warn(
                f"the primary goal ({criterion.metric} in {criterion.set}) has a chance of about "
                f"{chance:.0%} of being met, given the validation results and "
                f"{counted(n, 'case')}. The look is not spent until `dvc repro`; "
                "`sequester sample-size` shows what would be enough."
            )


def _chance(plan: Plan, criterion: Criterion, validation: OpenSet, *, n: int) -> float | None:
    from sequester.analysis.planning.goals import chance_of_meeting

    chances = [
        chance_of_meeting(
            plan.task.metrics[criterion.metric],
            validation,
            n=n,
            limit=limit,
            above=is_above,
            level=plan.intervals.level,
            difference=criterion.difference,
        )
        for limit, is_above in ((criterion.above, True), (criterion.below, False))
        if limit is not None
    ]
    known = [chance for chance in chances if chance is not None]
    if len(known) < len(chances):
        return None
    return max(0.0, 1 - sum(1 - chance for chance in known))
