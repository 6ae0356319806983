"""Plays a seeded sequence of ordinary actions on a real study, under the oracle's eye.

Each step has a seed of its own, so a sequence can be replayed with steps left out.
"""

import json
import re
import tempfile
import traceback
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from random import Random
from unittest import mock

from model_based import edits
from model_based.files import Files, development_file, held_out
from model_based.oracle import Oracle, Present, Violation, require

from sequester.plan.reading import parse_plan
from support.studies import small_study

REASON = ("--reason", "As the sequence has it")
BRANCHES = ("main", "side")


@dataclass
class Outcome:
    seed: int
    steps: list[int]
    log: list[str] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)
    violation: Violation | None = None

    def __str__(self):
        steps = ",".join(map(str, self.steps))
        replay = f"python benchmarks/random_histories.py --first {self.seed} --steps {steps}"
        return "\n".join([f"Seed {self.seed}: {self.violation or 'passed'}", *self.log, replay])


class Player:
    def __init__(self, study, outcome):
        self.study, self.files, self.oracle = study, Files(study.root), Oracle()
        self.log, self.reached = outcome.log, outcome.reached
        self.branch, self.has_branched = "main", False
        self.last_run = {}
        """The inputs with which a stage last ran, so that it is skipped where DVC would skip it."""

    def _call(self, method, *words):
        try:
            done = method(*words, expect=None)
        except Exception as error:
            raise Violation("traceback", f"{words}\n{traceback.format_exc(-4)}") from error
        refusal = " ".join(done.text.partition("Error:")[2].split())[:240]
        said = f": exit {done.code}. {refusal}" if done.code else ""
        self.log.append(f"      {' '.join(word for word in words if word != REASON[1])}{said}")
        return done

    def command(self, *words):
        return self._call(self.study.sequester, *words)

    def stages(self, *names):
        return self._call(self.study.run, *names)

    def _stage_if_stale(self, name, inputs):
        """Return the refusal, if there is one."""
        if self.last_run.get(name) == inputs:
            return None
        self.last_run.pop("train_predict", None)
        self.last_run.pop(name, None)
        done = self.stages(name)
        if done.code:
            return done.text
        self.last_run[name] = inputs
        return None

    def _split(self):
        plan = self.files.plan()
        inputs = plan["data"], plan["split"], self.files.contents("data/raw")
        return self._stage_if_stale("split", inputs)

    def build(self, rng):
        """Run as far as the predictions, and freeze what a refusal says to."""
        for _ in range(3):
            refusal = self._split()
            advised = re.findall(r"`sequester freeze (\w+) --reason", refusal or "")
            if not advised:
                break
            self._freeze(advised)
        if refusal:
            return None
        present = Present(self.files)
        self.oracle.split(present)
        inputs = present.plan["models"], self.files.contents("models")
        if self._stage_if_stale("train_predict", inputs):
            edits.align_predictions(self.files, rng)
            return None
        if "fitted" in present.plan["models"]:
            self.oracle.use("trained on", present.development)
        return present

    def _freeze(self, names, *flags):
        self.last_run.clear()
        done = self.command("freeze", *names, *flags, *REASON)
        if done.code and "--same-cases" in done.text:
            self.reached.add("asked whether the cases are the same")
            if len(names) > 1:
                for name in names:
                    self._freeze([name], *flags)
                return
            done = self.command("freeze", *names, *flags, self._truth_about(*names), *REASON)
        if not done.code and "Nothing to record" not in done.text:
            self.reached.add("a new freeze")
            self.oracle.last_open.clear()
            for name in set(names) - held_out(self.files.plan()).keys():
                self.oracle.exposed |= self.oracle.ever_in[name]

    def _truth_about(self, name):
        plan = self.files.plan()
        people = self.files.people(held_out(plan).get(name, development_file(plan)))
        return "--same-cases" if self.oracle.has_seen(set(people)) else "--new-cases"

    def _some_sets(self, rng):
        names = sorted(held_out(self.files.plan()))
        return names if rng.random() < 0.7 else rng.sample(names, min(1, len(names)))

    def freeze(self, rng):
        names = self._some_sets(rng)
        if names:
            self._freeze(names, *(["--redraw"] if names == ["test"] else []))

    def register(self, rng):
        names = self._some_sets(rng)
        if not names or not self.build(rng):
            return
        done = self.command("register", *names)
        if done.code and "needs a reason" in done.text:
            self.reached.add("asked for a reason")
            done = self.command("register", *names, *REASON)
        if done.code and "max_looks" in done.text:
            self.reached.add("the limit on looks")

    def look(self, rng):
        if present := self.build(rng):
            for role in sorted({"test" if name == "test" else "external" for name in present.sets}):
                self._evaluate(present, role)
            self._check_status(present)

    def register_and_look(self, rng):
        self.register(rng)
        if "train_predict" in self.last_run:
            self.look(rng)

    def validate(self, rng):
        if present := self.build(rng):
            self._validate(present)

    def _validate(self, present):
        if self.stages("evaluate@validation").code:
            return False
        if "metrics" in self.files.shown("validation", "estimates.json").get("validation", {}):
            scored = present.scores(present.evaluation["model"], present.development)
            self.oracle.use("validated on", scored)
            self.reached.add("validation")
        return True

    def _evaluate(self, present, role, stage="evaluate", file="estimates.json"):
        if self.stages(f"{stage}@{role}").code:
            self.oracle.exposed.update(*present.sets.values())
            return False
        for name, shown in self.files.shown(role, file).items():
            if name not in present.sets:
                continue
            self.log.append(f"        {name}: {shown.get('standing') or shown['reason']}")
            self.oracle.check_unchanged(present, name, shown)
            if shown["state"] == "open":
                is_replay = present.look(name) in self.oracle.looks
                self.reached |= {"a look", shown["standing"], *(["a replay"] * is_replay)}
                self.oracle.check_result(present, name, shown)
            elif "Since registration" in shown["reason"]:
                self.reached.add("sealed by a change")
        return True

    def _check_status(self, present):
        done = self.command("status", "--json")
        require(not done.code, "status failed", done.text)
        status, _ = json.JSONDecoder().raw_decode(done.text, done.text.index("{"))
        self.oracle.check_status(present, status["sets"])

    def disclose(self, rng):
        present = self.build(rng)
        if not present or not present.sets:
            return
        name, earlier = rng.choice(sorted(present.sets)), rng.random() < 0.3
        if not self.command("disclose", name, *(["--earlier"] * earlier), *REASON).code:
            self.oracle.disclose(present.sets[name], earlier=earlier)
            self.reached.add("a disclosure")

    def commit(self, rng):
        self.study.commit()

    def switch(self, rng):
        self.study.commit()
        self.branch = self._other_branch()
        self.study.git("switch", "-q", *([] if self.has_branched else ["-c"]), self.branch)
        self.log.append(f"      now on {self.branch}")
        self.has_branched = True
        self.last_run.clear()
        self.oracle.last_open.clear()
        if rng.random() < 0.5:
            self._sync()

    def _other_branch(self):
        return BRANCHES[self.branch == BRANCHES[0]]

    def merge(self, rng):
        """Merge the other branch, and settle each conflict by taking one side's whole file."""
        if not self.has_branched:
            return
        self.study.commit()
        side = rng.choice(["ours", "theirs"])
        merged = self.study.git("merge", "--no-commit", "--no-ff", "-X", side, self._other_branch())
        self.log.append(f"      into {self.branch}, with conflicts settled as {side}")
        if "Already up to date" not in merged.text:
            self.reached.add("a merge")
        edits.align_predictions(self.files, rng)
        self.last_run.clear()
        self.oracle.last_open.clear()
        self._sync()
        self.study.commit()

    def _sync(self):
        done = self.command("sync")
        require(not done.code, "sync failed", done.text)

    def run_and_verify(self, rng):
        """Where every stage succeeds, nothing may look like tampering."""
        self._sync()
        present = self.build(rng)
        if not present or not self._validate(present):
            return
        for role in ("test", "external"):
            if not self._evaluate(present, role):
                return
            if not self._evaluate(present, role, "bootstrap_ci", "results.json"):
                return
        if self.stages("bootstrap_ci@validation", "benchmark", "report").code:
            return
        self.study.commit()
        done = self.command("verify")
        require(not done.code, "verify failed", done.text)
        self.reached.add("verified")


ASIDES = {
    Player.look: 4,
    Player.validate: 4,
    Player.register: 2,
    Player.freeze: 1,
    Player.disclose: 1,
    Player.commit: 1,
}
VERIFY_EVERY = 25


def actions_of(seed):
    """Rounds of edits that mostly end in a look, since few shapeless sequences reach a second."""
    rng = Random(seed)

    def some(weights, counts):
        return rng.choices(list(weights), list(weights.values()), k=rng.choice(counts))

    rounds = [[rng.choice([Player.validate, *[Player.register_and_look] * 3])]]
    for _ in range(rng.randint(2, 3)):
        ending = [Player.register_and_look] if rng.random() < 0.8 else []
        rounds.append([*some(edits.WEIGHTS, [1, 1, 2, 3]), *some(ASIDES, [0, 0, 1]), *ending])
    if rng.random() < 0.3:
        rounds[rng.randrange(2)].insert(0, Player.switch)
        rounds[2].insert(0, Player.switch)
        rounds.append([Player.merge, Player.register_and_look])
    last = Player.run_and_verify if seed % VERIFY_EVERY == 0 else Player.look
    actions = [action for each in rounds for action in each]
    is_done = last is Player.look and actions[-1] in (Player.look, Player.register_and_look)
    return actions if is_done else [*actions, last]


def make_template(root):
    """An empty study in a repository, which each sequence copies."""
    study = small_study(root, tables={})
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/attributes").write_text("* merge=binary\n")
    study.git("config", "maintenance.auto", "false")
    study.commit("Start")
    return study


# Every stage checks the plan again, with the same answer.
_parsed_once = mock.patch("sequester.study.study.parse_plan", lru_cache(16)(parse_plan))


@_parsed_once
def play(template, seed, steps=None):
    """Play a seed's sequence, or only some of its steps, as far as the first violation."""
    actions = actions_of(seed)
    outcome = Outcome(seed, [])
    with tempfile.TemporaryDirectory(dir=template.root.parent) as folder:
        player = Player(template.copy(Path(folder) / "study"), outcome)
        outcome.log.append("   " + edits.start(player.files, Random(f"{seed} start")))
        try:
            for step in range(len(actions)) if steps is None else steps:
                outcome.steps.append(step)
                action, rng = actions[step], Random(f"{seed} {step}")
                if action in edits.WEIGHTS:
                    outcome.log.append(f"{step:>2} {action(player.files, rng) or 'no edit'}")
                else:
                    outcome.log.append(f"{step:>2} {action.__name__.replace('_', ' ')}")
                    action(player, rng)
        except Violation as violation:
            outcome.violation = violation
    return outcome


def shortened(template, failed):
    """Leave out each step without which the sequence still fails in the same way."""
    for step in reversed(failed.steps[:-1]):
        trial = play(template, failed.seed, [each for each in failed.steps if each != step])
        if trial.violation and trial.violation.kind == failed.violation.kind:
            failed = trial
    return failed
