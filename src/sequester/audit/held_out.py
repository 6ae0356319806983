"""Every held-out number in `reports/` against the ledger."""

from sequester.audit.differences import mismatches
from sequester.audit.snapshot import STAGE_FILES, Snapshot, parsed
from sequester.errors import RefusedError, listing
from sequester.files import Json, is_litter
from sequester.schema.results import (
    AboutOpenSet,
    OpenSet,
    SealedSet,
    SetResults,
    as_open,
    open_sets,
)
from sequester.study.evaluation.held_out import pooled_standing
from sequester.study.result_files import cohort_files, estimate_files, result_files
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.replay import agreement
from sequester.trail.records.standing import standings


def verify_held_out(study: Snapshot) -> Check:
    """Lay each file out again from the ledger, and compare it with the stored one."""
    records, problems = _Records(study), []
    for role in ("test", "external"):
        for stage in STAGE_FILES:
            try:
                files = records.files(role, stage)
            except RefusedError as error:
                problems.append(str(error))
                continue
            for name, text in files.items():
                problems += mismatches(
                    f"reports/{name}",
                    study.stored(name),
                    parsed(name, text),
                    source="the ledger",
                    advice=_advice(role, "report" if name.startswith("cohorts/") else stage),
                )
        problems += _stages_apart(study, role)
    problems += _stray_cohorts(study)
    shown = [f"{name} ({each.get('standing')})" for name, each in study.shown_open().items()]
    note = f"Every number shown is the ledger's: {listing(shown, most=20)}."
    notes = [note if shown else "No held-out set is open, and none shows a number."]
    return Check("results", problems, [] if problems else notes)


def _advice(role: str, stage: str) -> str:
    target = stage if stage == "report" else f"{stage}@{role}"
    return f"It was edited, or is out of date: run `dvc repro`, or `dvc repro -f -s {target}`."


class _Records:
    """What the ledger says that the files should hold."""

    def __init__(self, study: Snapshot) -> None:
        self._study, self._history = study, study.history()
        self._by_id = {entry.id: entry for entry in self._history.entries}
        self._standings = standings(self._history)

    def files(self, role: str, stage: str) -> dict[str, str]:
        plan, stored = self._study.plan, self._study.sets(role, stage)
        names, task = plan.sets_of(role), plan.task
        sets = {name: self._set(name, stored.get(name), role, stage) for name in names}
        if stage == "evaluate":
            return {f"{role}/{name}": text for name, text in estimate_files(sets).items()}
        files = {}
        if role == "external":
            cohorts = cohort_files(sets, cohorts=names, task=task)
            files = {f"cohorts/{name}": text for name, text in cohorts.items()}
            sets |= {"external": self._pool(stored.get("external"), sets)} if sets else {}
        of_role = result_files(sets, role=role, task=task, more={})
        return {f"{role}/{name}": text for name, text in of_role.items()} | files

    def _set(self, name: str, shown: SetResults | None, role: str, stage: str) -> SetResults:
        if shown is None or shown["state"] != "open":
            return _sealed(shown)
        record = self._record(shown, "result", {"set": name, "stage": stage}, role, stage)
        look = self._history.look_of[record.body["registration"]]
        # Clones that registered the same thing apart gave one look several registrations.
        registrations = [registration.id for registration in look.registrations]
        is_its_own = shown.get("registration") in registrations
        about: AboutOpenSet = {
            "state": "open",
            "standing": self._standings[look],
            "registration": shown["registration"] if is_its_own else look.registration.id,
            "record": record.id,
        }
        first = look.recorded(stage)[0]
        if agreement(first.body["results"], record.body["results"]) == "diverged":
            about["diverged_from"] = first.id
        return as_open(about, record.body["results"])

    def _pool(self, shown: SetResults | None, sets: dict[str, SetResults]) -> SetResults:
        cohorts = open_sets(sets)
        if shown is None or shown["state"] != "open" or len(cohorts) < len(sets):
            return _sealed(shown)
        sources = {name: each["record"] for name, each in cohorts.items()}
        body = {"set": "external", "cohorts": sources}
        record = self._record(shown, "pooled", body, "external", "bootstrap_ci")
        standing = pooled_standing(
            self._history, {name: each["standing"] for name, each in cohorts.items()}
        )
        return as_open(
            {"state": "open", "standing": standing, "record": record.id}, record.body["results"]
        )

    def _record(self, shown: OpenSet, kind: str, wanted: Json, role: str, stage: str) -> Entry:
        entry = self._by_id.get(str(shown.get("record")))
        if (
            entry is None
            or entry.kind != kind
            or "results" not in entry.body
            or any(entry.body[key] != value for key, value in wanted.items())
        ):
            raise RefusedError(
                f"reports/{role}/{STAGE_FILES[stage]} shows numbers for {wanted['set']} that the "
                "ledger has no record of. Either an entry was removed (run `git fetch` and "
                "`sequester sync`), or the file was edited."
            )
        return entry


def _sealed(shown: SetResults | None) -> SealedSet:
    return {"state": "sealed", "reason": str(shown and shown.get("reason"))}


def _stages_apart(study: Snapshot, role: str) -> list[str]:
    """The report joins one stage's curves to the other's results, so both must be of one look."""
    look_of = study.history().look_of
    estimates, results = (
        {
            name: look_of.get(each.get("registration", ""))
            for name, each in open_sets(study.sets(role, stage)).items()
        }
        for stage in STAGE_FILES
    )
    return [
        f"In reports/{role}, estimates.json and results.json show {name} under different "
        "registrations, or sealed in only one. Run `dvc repro`, and if DVC sees nothing to do, "
        f"`dvc repro -f -s evaluate@{role} bootstrap_ci@{role}` first."
        for name in study.plan.sets_of(role)
        if estimates.get(name) is not results.get(name)
    ]


def _stray_cohorts(study: Snapshot) -> list[str]:
    present = [
        f"cohorts/{path.name}"
        for path in sorted(study.reports.glob("cohorts/[!.]*"))
        if not is_litter(path, study.reports)
    ]
    return [
        f"reports/{name} belongs to no cohort of the plan. Remove it, or run `dvc repro`."
        for name in present
        if name not in study.report_names
    ]
