"""Recording freezes, and refusing a change to a frozen set."""

import pandas as pd

from sequester.errors import InputError, RefusedError, counted, listing
from sequester.plan.plan import Plan
from sequester.schema.entries import AddedColumnsBody, DevelopmentBody, FreezeBody
from sequester.study.labels.holdout import isolation_achieved
from sequester.study.labels.lineage import (
    cohort_of,
    frozen_among,
    moved_from,
    unrecorded_development,
)
from sequester.study.labels.lookalikes import same_cases_as
from sequester.study.labels.overlap import refuse_leakage
from sequester.study.labels.partition import HeldOut, Partition, partition
from sequester.study.sets.manifest import discard_manifest
from sequester.study.study import Study
from sequester.tables import NORMALISATION, column_key
from sequester.terminal import warn
from sequester.trail.records.case_parts import append_with_cases
from sequester.trail.records.cases import CaseDigests
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.rows import NormalisedRows, isin


def refuse_changes(changed: dict[str, list[str]], plan: Plan) -> None:
    """Stop if any frozen set differs from its freeze."""
    if changed:
        raise RefusedError(changes_in_words(changed, plan))


def changes_in_words(changed: dict[str, list[str]], plan: Plan) -> str:
    """Say how frozen sets have changed, and the way on."""
    lines = [
        f"The frozen set {name} has changed: {'; '.join(changes)}."
        for name, changes in changed.items()
    ]
    who, flag = ("have the custodian ", " --vault DIR") if plan.data.withhold else ("", "")
    commands = " and ".join(f'`sequester freeze {name}{flag} --reason "..."`' for name in changed)
    advice = f"Undo the change, or {who}record it with {commands}. Earlier results are kept."
    return "\n".join([*lines, advice])


def record_new(study: Study, history: History, sets: Partition) -> None:
    """Record new held-out sets, new columns of frozen ones, and new development cases."""
    development = unrecorded_development(history, sets)
    if development is not None:
        _refuse_dropped_sets(study, history, development)
        _refuse_ids_in_vault(study, history, development, sets)
    bodies = {
        name: _freeze(study, history, sets, name, reason=None, same_cases=None)
        for name, held_out in sets.held_out.items()
        if held_out.freeze is None
    }
    for name, held_out in sets.held_out.items():
        if held_out.freeze is None:
            _record_freeze(study, bodies[name], held_out)
        else:
            record_added_columns(study, name, held_out)
    if development is not None:
        cases = _digests("development", development, "development", sets, study.plan, history)
        record = DevelopmentBody(n=len(cases), cases=cases.to_json())
        append_with_cases(study.ledger, "development", record)


def record_added_columns(study: Study, name: str, held_out: HeldOut) -> None:
    """Add to a set's freeze the columns that it lacks."""
    if held_out.freeze is not None and (added := held_out.added_columns):
        body: AddedColumnsBody = {
            "set": name,
            "extends": held_out.freeze.entry.id,
            "columns": added,
        }
        study.ledger.append("freeze", body)
        print(f"{name}: added {counted(len(added), 'new column')} to the freeze.")


def _refuse_ids_in_vault(
    study: Study, history: History, development: NormalisedRows, sets: Partition
) -> None:
    """Of a set that a vault keeps whole, the ids are all that can be checked before the look."""
    whole = [freeze for name, freeze in sets.in_vault.items() if name not in sets.tables]
    if (freeze := frozen_among(development, whole, study.plan, history)) is not None:
        raise RefusedError(
            f"Leakage: the development data has ids or subjects of the held-out set {freeze.set}. "
            "Remove those rows. If you have seen their outcomes, record that with "
            f'`sequester disclose {freeze.set} --reason "..."`.'
        )


def dropped_sets(study: Study, history: History) -> dict[str, Freeze]:
    """Return the sets that are still frozen, although the plan no longer names them."""
    names = {freeze.set for freeze in history.freezes.values()} - study.plan.held_out.keys()
    newest = {name: study.freezes_in_force(history, name)[0] for name in sorted(names)}
    return {name: freeze for name, freeze in newest.items() if freeze.n}


def _refuse_dropped_sets(study: Study, history: History, development: NormalisedRows) -> None:
    dropped = dropped_sets(study, history).values()
    if (freeze := frozen_among(development, dropped, study.plan, history)) is not None:
        raise RefusedError(
            f"The development data holds cases of the frozen set {freeze.set}, which the plan no "
            "longer names. Validating on them would be an unrecorded look. Remove them, or give "
            f'the set up with `sequester freeze {freeze.set} --reason "..."`.'
        )


def refreeze(
    study: Study, names: list[str], *, reason: str, redraw: bool, same_cases: bool | None = None
) -> list[str]:
    """Freeze those of the named sets that are new or have changed, and return their names.

    `same_cases` says whether cases with new ids are those of a set that was used before.
    """
    if study.plan.data.withhold:
        raise RefusedError(
            "This study's held-out sets are in a vault, so only the custodian can freeze them, "
            "with --vault DIR."
        )
    if redraw and (names != ["test"] or study.plan.split.test_file or study.plan.split.test == 0):
        raise InputError("--redraw applies only to a test set drawn from the development table.")
    with study.ledger.locked():
        history = study.history()
        sets = partition(study, history, redraw=redraw)
        bodies = freezes_due(study, history, sets, names, reason=reason, same_cases=same_cases)
        record_freezes(study, sets, bodies)
    return [body["set"] for body in bodies]


def freezes_due(
    study: Study,
    history: History,
    sets: Partition,
    names: list[str],
    *,
    reason: str | None,
    same_cases: bool | None,
) -> list[FreezeBody]:
    """Draft a freeze of each named set that is new, has changed or has left the plan."""
    for name, freeze in dropped_sets(study, history).items():
        if name in names and name not in sets.held_out:
            sets.held_out[name] = HeldOut(
                None, freeze.rule, freeze, ["it left the plan"], freeze.custody
            )
    bodies = [
        _freeze(study, history, sets, name, reason=reason, same_cases=same_cases)
        for name, held_out in sets.held_out.items()
        if name in names and (held_out.changes or held_out.freeze is None)
    ]
    if bodies:
        refuse_leakage(study, sets)
    return bodies


def record_freezes(study: Study, sets: Partition, bodies: list[FreezeBody]) -> None:
    """Record drafted freezes, and mark the stored sets as out of date."""
    if bodies:
        discard_manifest(study)
    for body in bodies:
        _record_freeze(study, body, sets.held_out[body["set"]])
    study.refresh_state()


def _freeze(
    study: Study,
    history: History,
    sets: Partition,
    name: str,
    *,
    reason: str | None,
    same_cases: bool | None,
) -> FreezeBody:
    held_out, plan = sets.held_out[name], study.plan
    rows = _no_rows(plan) if held_out.cases is None else held_out.cases.rows
    cohort = cohort_of(name, rows, sets, plan, history)
    cases = _digests(name, rows, cohort, sets, plan, history)
    remarks = _of_the_rest(held_out, rows)
    if name == "test" and sets.development is not None and held_out.cases is not None:
        remarks += isolation_achieved(sets.development, held_out.cases, plan)
    body: FreezeBody = {
        "set": name,
        "n": len(rows),
        "rule": held_out.rule,
        "normalisation": NORMALISATION,
        "columns": rows.column_digests,
        "cases": cases.to_json(),
        "replaces": [freeze.entry.id for freeze in study.freezes_in_force(history, name)],
        "changes": held_out.changes + remarks,
        "reason": reason,
    }
    if held_out.custody is not None:
        body["custody"] = held_out.custody
    earlier = same_cases_as(name, rows, cases, plan, history, declared=same_cases)
    if earlier is not None:
        body["same_cases_as"] = earlier
        body["changes"].append(f"declared to be {'the same' if earlier else 'new'} cases")
    return body


def _of_the_rest(held_out: HeldOut, rows: NormalisedRows) -> list[str]:
    """Word edits to the cases that remain when others are added or withdrawn.

    The columns' digests then all differ, so a withdrawal could otherwise hide an edit.
    """
    freeze = held_out.freeze
    if freeze is None or not (kept := isin(rows.ids, freeze.cases.ids)).any():
        return []
    if kept.all() and len(rows) == freeze.n:
        return []
    edited = freeze.edited(rows) if held_out.edited is None else held_out.edited
    if edited is None:
        return ["the other cases' values could not be compared"]
    return [f"{counted(edited, 'other case')} changed"] if edited else []


def _digests(
    name: str, rows: NormalisedRows, cohort: str, sets: Partition, plan: Plan, history: History
) -> CaseDigests:
    others = moved_from(name, rows, cohort, sets, plan, history)
    if others and name != "development":
        warn(f"{name} has ids that have left {listing(others)}, so they count as the same cases.")
    return CaseDigests.of(rows, cohort=cohort, earlier=history.cases.values(), moved_from=others)


def _record_freeze(study: Study, body: FreezeBody, held_out: HeldOut) -> None:
    append_with_cases(study.ledger, "freeze", body)
    if held_out.cases is None and held_out.freeze is not None:
        # Its labels are about to be used freely, so no later look at them is pre-specified.
        disclosure = held_out.freeze.disclosure(f"Given up: {body['reason']}")
        study.ledger.append("disclosure", disclosure)
    done = f"froze {counted(body['n'], 'case')}" if body["n"] else "given up"
    remarks = body["changes"][len(held_out.changes) :]
    print(f"{body['set']}: {'; '.join([done, *remarks])}.")


def _no_rows(plan: Plan) -> NormalisedRows:
    id = column_key(plan.data.id)
    return NormalisedRows.of(pd.DataFrame({id: pd.Series([], dtype="string")}), id=id, subject=None)
