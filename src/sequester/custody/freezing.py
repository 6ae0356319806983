"""`freeze --vault`: recording a vault's sets, and giving the study what it may have of them."""

from collections.abc import Collection
from pathlib import Path

from sequester.custody.ledger import checked_history, in_custody
from sequester.custody.vault import Vault
from sequester.errors import InputError, RefusedError, counted, listing
from sequester.schema.entries import FreezeCustody
from sequester.study.gate.registering import named_sets
from sequester.study.labels.freezing import (
    dropped_sets,
    freezes_due,
    record_added_columns,
    record_freezes,
    refuse_changes,
)
from sequester.study.labels.vaulted import warnings_of_release
from sequester.study.sets.sources import outcome_columns
from sequester.study.study import Study
from sequester.study.tracking import dvc_add, is_as_tracked
from sequester.terminal import printable, warn


def freeze_in_vault(
    root: Path,
    vault: Vault,
    asked: list[str],
    *,
    reason: str | None,
    same_cases: bool | None = None,
    dry_run: bool = False,
) -> tuple[list[str], bool]:
    """Freeze the named sets that are new or changed. Return them, and whether any leaks."""
    with in_custody(root, vault) as (study, ledger, _):
        history = checked_history(study, ledger, vault)
        if not dry_run:
            ledger.reconcile(history)
        _refuse_stale_data(study)
        names = named_sets(study.plan, asked, also=dropped_sets(study, history))
        sets = vault.tables.partition(study, history, _custody(vault))
        others = {name: each for name, each in sets.held_out.items() if name not in names}
        changes = {
            name: each.changes + _new_columns(each.added_columns)
            for name, each in sets.held_out.items()
        }
        refuse_changes({name: changes[name] for name in others if changes[name]}, study.plan)
        if unfrozen := [name for name, each in others.items() if each.freeze is None]:
            raise InputError(f"The plan also has {listing(unfrozen)}, not yet frozen. Name it too.")
        bodies = freezes_due(study, history, sets, names, reason=reason, same_cases=same_cases)
        frozen = [body["set"] for body in bodies]
        extended = [name for name in names if changes.get(name) and name not in frozen]
        warnings = warnings_of_release(sets, study.plan, names)
        for warning in warnings:
            warn(printable(warning))
        if dry_run:
            for body in bodies:
                _preview(study, body["set"], body["n"], list(body["columns"]), body["changes"])
            for name in extended:
                print(printable(f"{name}: {changes[name][0]}, which would join its freeze."))
            return frozen + extended, bool(warnings)
        record_freezes(study, sets, bodies)
        for name in extended:
            record_added_columns(study, name, sets.held_out[name])
        vault.tables.release(study, sets)
        study.refresh_state()
        dvc_add(study.root, [study.raw])
    return frozen + extended, bool(warnings)


def _new_columns(added: Collection[str]) -> list[str]:
    """Word new columns as a change, since the vault might release them with the rest."""
    return [f"it has {counted(len(added), 'new column')}, {listing(added)}"] if added else []


def _custody(vault: Vault) -> FreezeCustody:
    terms = vault.about["terms"]
    return {
        "key": vault.key,
        "custodian": vault.policy.custodian,
        "withhold": terms["withhold"],
        "outcome": terms["outcome"],
        "table": "",
        "max_looks": vault.policy.max_looks,
    }


def _refuse_stale_data(study: Study) -> None:
    """The release is added to `data/raw`, and a stale copy of that would undo others' work."""
    if not is_as_tracked(study.root, study.raw):
        raise RefusedError(
            "data/raw is not what data/raw.dvc names. Run `dvc pull`; or, if you changed it on "
            "purpose, `dvc add data/raw`."
        )


def _preview(study: Study, name: str, n: int, columns: list[str], changes: list[str]) -> None:
    outcome = set(outcome_columns(study.plan))
    released = [key for key in columns if key not in outcome]
    given = listing(released, most=100) if name in study.plan.sets_with_features else "no column"
    done = "; ".join([f"would freeze {counted(n, 'case')}" if n else "would be given up", *changes])
    print(printable(f"{name}: {done}." + (f" The study would get: {given}." if n else "")))
