"""`sequester register`."""

from typing import Annotated

from sequester.cli.studies import REASON, SetNames, open_study, warn_if_unfetched
from sequester.trail.ledger.entry import short


def command(sets: SetNames, reason: Annotated[str | None, REASON] = None) -> None:
    """Commit to the current plan and predictions for held-out sets.

    This is your word that nobody has seen the result. The next `dvc repro` is the look,
    unless a custodian makes it. Registering a set again, or cases that were used before, needs a
    reason.
    """
    from sequester.study.gate.registering import named_sets, register

    study = open_study()
    warn_if_unfetched(study)
    registered = register(study, named_sets(study.plan, sets), reason=reason)
    for name, outcome in registered.items():
        verb = "registered" if outcome["is_new"] else "already registered"
        print(f"{name}: {verb} as {short(outcome['registration'])}, {outcome['standing']}.")
    if not any(outcome["is_new"] for outcome in registered.values()):
        return
    if not study.plan.evaluation.goals:
        print(
            "The plan has no goal, so the result will pass or fail nothing. Until the look, you "
            "can set evaluation.goals and register again with --reason, at the same standing."
        )
    if study.plan.is_update:
        level = f"{100 * study.plan.intervals.level:g}%"
        print(f"It is judged on evaluation.updates.goals, with {level} intervals.")
    if study.plan.data.withhold:
        print("Run `dvc repro`, commit, `git push` and `dvc push`. The custodian makes the look.")
        return
    print("Commit the plan with ledger/, and push if you can. Then run `dvc repro` for the look.")
