"""The few lines with which `dvc repro` ends."""

import re
from collections.abc import Iterator

from sequester.errors import listing
from sequester.files import Json
from sequester.trail.records.log import headline

_ADVICE = re.compile(r"(?<=\.) (?=(When the plan|Undo that|Restore the|Use new cases|Commit, and))")
_REGISTRATION = re.compile(r"(?<=^Since registration) \w+")


def closing_lines(summary: Json, *, verdict: str) -> Iterator[str]:
    """Yield each set's result or why it has none, then the verdict and the next step."""
    causes: dict[str, list[str]] = {}
    steps: dict[str, list[str]] = {}
    for name, results in summary["sets"].items():
        if results["state"] == "open" and name != "train":
            standing = f", {results['standing']}" if "standing" in results else ""
            yield f"{name}: {headline(results)}, n = {results['n']:,}{standing}"
        elif results["state"] == "sealed":
            cause, step = _cause_and_step(name, results["reason"])
            causes.setdefault(cause, []).append(name)
            steps.setdefault(step, []).append(name)
    for cause, names in causes.items():
        if names != ["external"] or len(causes) == 1:
            yield f"{listing(names, most=6)}: sealed. {cause}"
    yield verdict
    steps.pop("", None)
    for step, names in steps.items():
        yield f"Next: {step.replace('{sets}', ' '.join(names))}"
    if not causes and any(look["looked"] for look in summary["looks"]):
        yield "Next: Commit, and run `sequester verify`."


def _cause_and_step(name: str, reason: str) -> tuple[str, str]:
    """Take out what is particular to one set, so that sets in the same state share their lines."""
    found = _ADVICE.search(reason)
    cause, step = (reason[: found.start()], reason[found.end() :]) if found else (reason, "")
    step = re.sub(rf"(`sequester (?:register|look)) {re.escape(name)}(?=[ `])", r"\1 {sets}", step)
    return _REGISTRATION.sub("", cause), step
