"""`sequester look`: the custodian's evaluation of a registration. It prints no result."""

from collections.abc import Collection
from pathlib import Path

from sequester.analysis.inputs import are_probabilities
from sequester.custody.choosing import is_at_hand, look_due
from sequester.custody.claims import kept_predictions, why_lowered
from sequester.custody.ledger import VaultLedger, checked_history, in_custody
from sequester.custody.policy import POLICY
from sequester.custody.running import run_model
from sequester.custody.vault import ShownError, Vault
from sequester.custody.workspace import FETCH, Workspace
from sequester.errors import InputError, RefusedError, counted, listing
from sequester.plan.plan import Plan
from sequester.schema.entries import AttemptCustody
from sequester.study.evaluation.held_out import evaluated
from sequester.study.gate.decision import limit_reached
from sequester.study.gate.readiness import check_ready
from sequester.study.gate.registering import named_sets
from sequester.study.models.samples import ModelInputs
from sequester.study.models.supplied import supplied_outputs
from sequester.study.study import Study
from sequester.terminal import printable, warn
from sequester.trail.attest.signatures import signatures
from sequester.trail.ledger.entry import short
from sequester.trail.records.history import History
from sequester.trail.records.looks import STAGES, Look
from sequester.trail.records.standing import standings, unplanned_updates


def look(
    root: Path, vault: Vault, asked: list[str], *, dry_run: bool, may_run_model: bool
) -> list[str]:
    """Make the looks that are due, all or none as far as that can be foreseen, and name them."""
    with in_custody(root, vault) as (study, ledger, scratch):
        history = checked_history(study, ledger, vault)
        if not dry_run:
            ledger.reconcile(history)
            study.refresh_state()
        looks = [look_due(study, history, name) for name in named_sets(study.plan, asked)]
        due = [each for each in looks if not each.is_complete]
        for each in due:
            _check_policy(vault, history, each)
        for each in looks:
            _tell_cost(vault, history, each)
        if dry_run:
            for each in (each for each in due if not each.is_spent):
                if not is_at_hand(study, each.registration):
                    warn(f"the files of {short(each.registration.id)} are not all here. {FETCH}")
            return []
        if any(_models_to_run(study.plan, each) for each in due) and not may_run_model:
            raise InputError(
                "Only the vault has these cases, so it must run the developers' model on them. "
                "Add --run-model to allow that. Nothing is spent."
            )
        ready = [_prepare(study, vault, ledger, history, each, scratch) for each in due]
        failed = _failed_runs(vault, history, but=due)
        for each, (_, statement) in zip(due, ready, strict=True):
            if not each.is_spent:
                statement["failed_runs"] = failed
        try:
            for workspace, statement in ready:
                _record(vault, ledger, workspace, statement)
        finally:
            study.refresh_state()
    return [each.registration.set for each in due]


def _check_policy(vault: Vault, history: History, look: Look) -> None:
    registration, policy = look.registration, vault.policy
    used = history.most_looks(registration.freeze_id)
    if look.is_spent:
        return
    if used >= policy.max_looks:
        raise RefusedError(
            f"Cases of {registration.set} have had {counted(used, 'look')}, which is all that "
            f"max_looks in the vault's {POLICY} allows. The plan's own limit cannot raise it."
        )
    if used >= look.max_looks:
        raise RefusedError(limit_reached(registration.set, used))
    if policy.signers is None:
        return
    if not (path := vault.folder / policy.signers).is_file():
        raise InputError(f"signers in {POLICY} names {policy.signers}, which the vault lacks.")
    signed = signatures(history.entries, path.read_text(encoding="utf-8-sig"))
    if not any(each.status == "trusted" and registration.id in each.covered for each in signed):
        raise RefusedError(
            f"The vault's policy asks for a signature over registration {short(registration.id)}, "
            f"by a key in its {policy.signers}. Its owner must run `sequester sign`, commit and "
            "push."
        )


def _tell_cost(vault: Vault, history: History, look: Look) -> None:
    registration = look.registration
    entry, name = registration.entry, registration.set
    print(
        printable(
            f"{name}: registration {short(registration.id)} of {listing(entry.body['models'])}, by "
            f"{entry.actor} on {entry.time[:10]}."
        )
    )
    if entry.body["reason"]:
        print(printable(f"  Reason: {entry.body['reason']}"))
    if look.is_spent:
        state = "is recorded already" if look.is_complete else "was cut off, and is to be finished"
        hint = " For a newer registration, run `git pull`." * look.is_complete
        print(f"  Its look {state}. That spends nothing.{hint}")
        return
    number, cases = (
        history.most_looks(registration.freeze_id) + 1,
        history.freezes[registration.freeze_id].n,
    )
    standing, why = standings(history)[look], unplanned_updates(history).get(look)
    print(
        printable(
            f"  This spends look {number} of the {vault.policy.max_looks} that the vault allows "
            f"its {counted(cases, 'case')}. The result will be {standing}"
            + (f", since {why}." if why else ".")
        )
    )
    if runs := _failed_runs(vault, history):
        print(
            f"  Under {counted(runs, 'registration')}, a model ran on held-out cases and no look "
            "followed. A model can tell a little of them by failing, so ask why."
        )


def _failed_runs(vault: Vault, history: History, but: Collection[Look] = ()) -> int:
    ran = {history.look_of[key] for key in vault.runs() & history.look_of.keys()}
    return sum(not each.is_spent and each not in but for each in ran)


def _models_to_run(plan: Plan, look: Look) -> list[str]:
    if look.is_spent or look.registration.set in plan.sets_with_features:
        return []
    return [name for name in plan.evaluation.models if plan.models[name].kind != "table"]


def kept_workspace(vault: Vault, ledger: VaultLedger, look: Look, scratch: Path) -> Workspace:
    """Lay out a look that has begun from the vault's copy, so that its inputs cannot be swapped."""
    registration = look.registration
    kept = vault.kept(registration.id)
    workspace = Workspace(
        vault, ledger, registration, folder=scratch / registration.id, inputs=kept
    )
    for model in workspace.study.plan.evaluation.models:
        workspace.take_predictions(model, registration.set, None)
    return workspace


def _prepare(
    study: Study, vault: Vault, ledger: VaultLedger, history: History, look: Look, scratch: Path
) -> tuple[Workspace, AttemptCustody]:
    """Do all that can fail, short of opening the labels."""
    if look.is_spent:
        return kept_workspace(vault, ledger, look, scratch), look.attempts[0].body["custody"]
    registration, inputs = look.registration, study.root / "data"
    workspace = Workspace(
        vault, ledger, registration, folder=scratch / registration.id, inputs=inputs
    )
    plan, name = workspace.study.plan, registration.set
    for model in plan.evaluation.models:
        _add_predictions(study, vault, history, workspace, model)
    with vault.privately(f"{name}: the plan cannot be judged on this set, and nothing is spent."):
        _check_default_threshold(workspace)
        check_ready(workspace, workspace.frozen, registration.outputs.thresholds)
        standing = standings(history)[look]
        lowered = why_lowered(vault, history, workspace, standing)
    if lowered:
        warn(f"the result of {name} is post hoc, since {lowered}.")
    if warnings := len(workspace.placed.leakage_warnings):
        warn(
            f"the leakage check of {name} left {counted(warnings, 'warning')} in {vault.log.name}."
        )
    statement: AttemptCustody = {
        "custodian": vault.policy.custodian,
        "number": history.most_looks(registration.freeze_id) + 1,
        "max_looks": vault.policy.max_looks,
        "standing": "post hoc" if lowered else standing,
        "lowered_since": lowered,
        "model_run": None,
        "leakage_warnings": warnings,
        "failed_runs": 0,
    }
    if _models_to_run(plan, look):
        statement["model_run"] = "wrapped" if vault.policy.wrapper else "unwrapped"
    workspace.keep(vault.looks / registration.id)
    return workspace, statement


def _add_predictions(
    study: Study, vault: Vault, history: History, workspace: Workspace, model: str
) -> None:
    plan, name = workspace.study.plan, workspace.name
    if name in plan.sets_with_features:
        if (sketch := workspace.registration.outputs.predictions.get(model)) is None:
            raise workspace.not_honest("its plan")
        workspace.take_predictions(model, name, sketch)
    elif plan.models[model].registration is not None:
        workspace.put_predictions(model, name, kept_predictions(vault, history, workspace, model))
    elif plan.models[model].kind == "table":
        with vault.privately(f"{name}: the columns of {model} cannot be read; nothing is spent."):
            workspace.study.raw = vault.tables.folder  # Its cells may name masks.
            sample = ModelInputs(workspace.stored, model).of(name)
            ((_, output),) = supplied_outputs(workspace.stored, model, [sample])
        workspace.put_predictions(model, name, output.values)
    else:
        workspace.put_predictions(model, name, run_model(vault, study, workspace, model))


def _check_default_threshold(workspace: Workspace) -> None:
    """Refuse the default threshold for scores that are no probabilities.

    `register` could not check that, since it did not have the cases.
    """
    assert workspace.predictions is not None
    plan = workspace.study.plan
    for model in workspace.registration.outputs.thresholds:
        has_own = model in plan.evaluation.own_thresholds
        if plan.evaluation.threshold is not None or has_own or plan.models[model].registration:
            continue
        if not are_probabilities(workspace.predictions.values(model, workspace.name)):
            raise ShownError(
                f"The scores of {model} are not probabilities, so the default threshold does not "
                "suit them. A developer must set one, and register again. Nothing is spent."
            )


def _record(
    vault: Vault, ledger: VaultLedger, workspace: Workspace, statement: AttemptCustody
) -> None:
    ledger.statement, name = statement, workspace.name
    failure = f"The look at {name} failed. If it had begun it counts, and `look` again finishes it."
    for stage in STAGES:
        if workspace.study.history().look_of[workspace.registration.id].recorded(stage):
            continue
        with vault.privately(failure):
            results = evaluated(workspace, name, stage=stage)
        if results["state"] == "sealed":
            raise RefusedError(f"{name} stays sealed. {results['reason']}")
    print(f"{name}: look {statement['number']} is recorded and signed, as {statement['standing']}.")
