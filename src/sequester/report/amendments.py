"""What changed after a look, in words: the cases of an amendment, and the study's question."""

from sequester.errors import counted
from sequester.files import Json
from sequester.report.view import SetView, View

_ASKED = ("set", "metric", "difference", "above", "below", "where")


def changed_cases(view: View, each: SetView) -> str:
    """Word an amendment as a clause, such as `29 of 200 cases in test were withdrawn`."""
    counts = (view.look_of(each) or {}).get("amendment")
    if not counts or not (counts["withdrawn"] or counts["changed"]):
        return f"cases in {each.name} were changed"
    withdrawn, changed = counts["withdrawn"], counts["changed"]
    count, how = (withdrawn, "withdrawn") if withdrawn else (changed, "changed")
    text = f"{count:,} of {counted(counts['of'], 'case')} in {each.name}"
    text += f" {'was' if count == 1 else 'were'} {how}"
    if changed is None:
        return f"{text} (others may have been changed)"
    return f"{text} and {changed:,} changed" if withdrawn and changed else text


def amended_sets(view: View) -> list[SetView]:
    """Return the held-out sets whose cases were corrected or withdrawn after a look."""
    return [each for each in view.looked if each.results["standing"] == "amended"]


def as_judged_before(view: View, criterion: Json) -> list[tuple[str, Json]]:
    """Return, with their names, a criterion's judgements in the results that stand beside it."""
    each = view.sets.get(criterion["set"])
    return [
        (name, was)
        for name, results in (view.originals(each) if each and each.is_open else ())
        for was in results["goals"] or ()
        if all(was.get(key) == criterion.get(key) for key in _ASKED)
    ]


def became_met(view: View, criterion: Json) -> bool:
    """Tell whether a criterion is met, though it was not before an amendment."""
    before = as_judged_before(view, criterion)
    missed = (name for name, was in before if not was["met"])
    return bool(criterion["met"]) and any("amendment" in name for name in missed)


def earlier_questions(view: View) -> dict[str, str | None]:
    """Return, by set, the question that its result was registered under, where that has changed."""
    now = _words(view.plan["study"]["question"])
    found: dict[str, str | None] = {}
    for each in view.looked:
        own = view.look_of(each) or {"amends": []}
        originals = [
            look for look in view.summary["looks"] if look["registration"] in own["amends"]
        ]
        for look in (*originals, own):
            if "question" in look and _words(look["question"]) != now:
                found.setdefault(each.name, look["question"])
    return found


def _words(question: str | None) -> list[str]:
    return (question or "").split()


def in_full(criterion: Json, main: Json) -> Json:
    """Name the comparator and the horizon that a criterion left to the plan of its time."""
    keys = ["horizon", "against"] if criterion["difference"] else ["horizon"]
    implied = {key: main[key] for key in keys if main.get(key) is not None}
    return criterion | {"where": implied | criterion.get("where", {})}


def replaced_a_missed_goal(view: View) -> bool:
    """Tell whether an earlier look missed a primary goal that is the primary one no longer."""

    def asked(criterion: Json, main: Json) -> list[object]:
        # A change plan moves the comparator on by itself.
        main = main | {"against": None} if view.evaluation.get("updates") else main
        return list(map(in_full(criterion, main).get, _ASKED))

    now = {"against": view.evaluation["against"], "horizon": view.plan["outcome"]["horizon"]}
    primary = view.primary_goal["criteria"] if view.primary_goal else []
    return any(
        asked(was, look.get("main", now)) not in [asked(each, now) for each in primary]
        for look in view.summary["looks"]
        for was in (look["results"] or {}).get("goals") or ()
        if was["goal"] == 1 and was["met"] is False
    )
