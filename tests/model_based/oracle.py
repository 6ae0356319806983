"""What really happened to each person, and what a study may therefore show.

This imports nothing of Sequester's. It knows only uses that certainly happened, and takes two
looks for one unless their inputs certainly differ, so Sequester may be stricter but never laxer.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from model_based.files import development_file, held_out
from sklearn.linear_model import LogisticRegression


class Violation(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


def require(holds, kind, detail):
    if not holds:
        raise Violation(kind, detail)


@dataclass(frozen=True)
class Look:
    """All that certainly bears on a result. The set's name and the ids' spelling do not."""

    outcomes: frozenset
    scores: frozenset
    comparator: frozenset
    development: frozenset
    threshold: str
    goals: tuple

    @property
    def people(self):
        return {person for person, _ in self.outcomes}


class Present:
    """The study's files at one moment, just after a successful split."""

    def __init__(self, files):
        self.files, self.plan = files, files.plan()
        self.evaluation = self.plan["evaluation"]
        self.sets = {name: files.people(path) for name, path in held_out(self.plan).items()}
        source = files.people(development_file(self.plan))
        self.development = self._drawn("development", source)
        if "test" in self.sets:
            self.sets["test"] = self._drawn("test", source)
            self._check_split()

    def _drawn(self, name, source):
        people = self.files.drawn(name)
        require(people <= source.keys(), "wrong split", f"{name} has people whom its table lacks")
        return {person: source[person] for person in sorted(people)}

    def _check_split(self):
        test, rule = self.sets["test"], self.plan["split"]["test"]
        require(not test.keys() & self.development.keys(), "wrong split", "the sets overlap")
        if isinstance(rule, dict):
            sites = {row["site"] for row in test.values()}
            others = {row["site"] for row in self.development.values()}
            is_right = sites == set(rule["values"]) and not sites & others
            require(is_right, "wrong split", f"test has {sites}, and development {others}")

    def _number(self, row, column):
        value = float(row[column])
        return np.nan if value in self.plan["data"]["missing"].get(column, []) else value

    def scores(self, model, cases):
        """Each scored person's prediction."""
        if model is None:
            return {}
        if model == "fitted":
            return self._fitted_scores(cases)
        rows = self.files.people(f"models/{model}.csv")
        scores = {each: self._number(rows[each], "score") for each in cases if each in rows}
        return {person: score for person, score in scores.items() if not np.isnan(score)}

    def _fitted_scores(self, cases):
        train, new = (
            np.array([[self._number(row, column) for column in "ab"] for row in rows.values()])
            for rows in (self.development, cases)
        )
        medians = np.nanmedian(train, axis=0)
        train, new = (np.where(np.isnan(each), medians, each) for each in (train, new))
        mean, sd = train.mean(axis=0), train.std(axis=0)
        is_ill = [row["y"] == "yes" for row in self.development.values()]
        model = LogisticRegression().fit((train - mean) / sd, is_ill)
        risks = model.predict_proba((new - mean) / sd)[:, 1]
        return dict(zip(cases, risks.tolist(), strict=True))

    def threshold(self):
        """A fitted one lies midway between two scores. The oracle does not know a model's folds."""
        rule, model = self.evaluation["threshold"], self.evaluation["model"]
        if not isinstance(rule, dict):
            return rule
        if model == "fitted":
            return None
        scores = self.scores(model, self.development)
        ill, _ = _by_outcome(scores, self.development)
        reaching = max(cut for cut in ill if np.mean(ill >= cut) >= rule["sensitivity"])
        lower = [score for score in scores.values() if score < reaching]
        return reaching / 2 + max(lower) / 2 if lower else None

    def numbers(self, name):
        cases = self.sets[name]
        ill, well = _by_outcome(self.scores(self.evaluation["model"], cases), cases)
        numbers = {"n": len(ill) + len(well)}
        if len(ill) and len(well):
            numbers["auc"] = (np.sign(ill[:, None] - well).mean() + 1) / 2
            if (cut := self.threshold()) is not None:
                numbers |= {"sensitivity": np.mean(ill >= cut), "specificity": np.mean(well < cut)}
        return numbers

    def everything_about(self, name):
        """All that could bear on a set: not the other cohorts, nor how the files were saved."""
        plan = self.plan | {"data": self.plan["data"] | {"external": None}}
        models = [self.files.people(path) for path in self.files.in_folder("models")]
        return plan, self.sets[name], self.development, models

    def look(self, name):
        cases, model = self.sets[name], self.evaluation["model"]
        return Look(
            outcomes=frozenset((person, row["y"]) for person, row in cases.items()),
            scores=_rounded(self.scores(model, cases)),
            comparator=_rounded(self.scores(self.evaluation["against"], cases)),
            development=_rounded(self.scores(model, self.development)),
            threshold=str(self.evaluation["threshold"]),
            goals=tuple(goal["above"] for goal in self.evaluation["goals"] if goal["set"] == name),
        )


def _by_outcome(scores, cases):
    return (
        np.array([score for person, score in scores.items() if cases[person]["y"] == outcome])
        for outcome in ("yes", "no")
    )


def _rounded(scores):
    return frozenset((person, round(score, 4)) for person, score in scores.items())


class Oracle:
    def __init__(self):
        self.uses = {"trained on": set(), "validated on": set(), "disclosed": set()}
        self.looks = {}
        """For each look, how its cases had been used before it was first made."""
        self.exposed = set()
        """Everyone whom Sequester has any ground to think used."""
        self.ever_in = defaultdict(set)
        self.last_open = {}
        """Each set's inputs and standing, until a freeze, disclosure or checkout may alter them."""

    def split(self, present):
        self.exposed |= present.development.keys()
        for name, cases in present.sets.items():
            self.ever_in[name] |= cases.keys()

    def use(self, how, people):
        self.uses[how] |= set(people)
        self.exposed |= set(people)

    def disclose(self, people, *, earlier):
        self.use("disclosed", people)
        self.last_open.clear()
        for look, before in self.looks.items():
            if earlier and look.people & set(people):
                before.add("disclosed")

    def has_seen(self, people):
        return bool(self.uses["disclosed"].union(*(look.people for look in self.looks)) & people)

    def check_unchanged(self, present, name, shown):
        """A set whose inputs are as they were stays open, at the same standing."""
        inputs, now = present.everything_about(name), shown.get("standing") or shown["reason"]
        before, standing = self.last_open.pop(name, (None, None))
        if inputs == before:
            require(now == standing, "changed for no cause", f"{name} was {standing}. Now: {now}")
        if shown["state"] == "open":
            self.last_open[name] = inputs, now

    def check_result(self, present, name, shown):
        """Judge an open set's results, and remember the look."""
        look = present.look(name)
        self._check_numbers(present, name, shown)
        if look not in self.looks:
            is_fresh = not look.people & self.exposed
            self._remember(look)
            is_fair = not is_fresh or shown["standing"] == "pre-specified"
            require(is_fair, "fresh cases not pre-specified", f"{name} is {shown['standing']}")
        before = self.looks[look]
        if shown["standing"] == "pre-specified" and before:
            raise Violation(f"pre-specified though {min(before)}", f"{name}: {sorted(before)}")
        if shown["standing"] == "amended" and (worse := before - {"looked at"}):
            raise Violation(f"amended though {min(worse)}", f"{name}: {sorted(worse)}")

    def _remember(self, look):
        before = {how for how, people in self.uses.items() if people & look.people}
        for other in self.looks:
            if other.people & look.people:
                before.add("looked at" if _may_amend(look, other) else "looked at otherwise")
        self.looks[look] = before
        self.exposed |= look.people

    def _check_numbers(self, present, name, shown):
        for key, expected in present.numbers(name).items():
            value = shown["n"] if key == "n" else shown["metrics"][key]["estimate"]
            is_right = value is not None and abs(value - expected) < 1e-6
            require(is_right, "wrong number", f"{name} shows {key} {value}, and it is {expected}")

    def check_status(self, present, status):
        counts = Counter(person for look in self.looks for person in look.people)
        for name, cases in present.sets.items():
            counted, made = status[name]["looks"], max(counts[person] for person in cases)
            require(counted >= made, "looks undercounted", f"{name} has {counted} of {made}")


def _may_amend(look, original):
    """The same plan on the same or fewer people. Merged branches may amend in either order."""
    is_nested = look.people <= original.people or original.people <= look.people
    return is_nested and (look.threshold, look.goals) == (original.threshold, original.goals)
