"""Studies in temporary folders, with real git, driven through DVC or in this process."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import yaml

from support.remembering import remembering

PROJECT = Path(__file__).resolve().parents[2]
HELD_OUT = ("test", "external")
ROLES = ("validation", *HELD_OUT)
IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
TEMPLATE = ("dvc.yaml", "stages", ".gitignore", ".gitattributes", ".dvcignore")
# For a plan that `init` wrote, in a test that is not about intervals or validation.
QUICK = {"intervals.n_resamples": 100, "split.validation.folds": 2}

SMALL_PLAN = {
    "format": 1,
    "software": "requirements.txt",
    "study": {"title": "A simulated study"},
    "data": {"development": "main.csv", "external": {"north": "north.csv"}, "id": "id"},
    "outcome": {"task": "binary", "column": "y", "positive": "yes"},
    "split": {"seed": 0, "test": 0.3, "validation": {"method": "kfold", "folds": 3}},
    "models": {
        "logistic": {
            "estimator": "sklearn.linear_model.LogisticRegression",
            "params": {"C": 1.0},
            "features": ["a", "b"],
        }
    },
    "evaluation": {"model": "logistic", "goals": [{"set": "test", "metric": "auc", "above": 0.5}]},
    "intervals": {"n_resamples": 100},
    "benchmark": {},
}


class _Dumper(yaml.CSafeDumper):
    """Quotes ids such as 03108710 and 1234e567, which are numbers in YAML 1.2 but not to PyYAML."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+(e\d+)?$"), "0123456789")


def as_yaml(document):
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False)


@dataclass
class Finished:
    code: int
    text: str


def simulated(n, *, seed, first_id=1):
    """Cases whose outcome follows a logistic model of `a` and `b`."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, n)).round(3)
    is_ill = rng.random(n) < 1 / (1 + np.exp(-(1.8 * a - b)))
    return pd.DataFrame(
        {
            "id": np.arange(first_id, first_id + n),
            "a": a,
            "b": b,
            "noise": noise,
            "sex": rng.choice(["Female", "Male"], n),
            "y": np.where(is_ill, "yes", "no"),
        }
    )


class StudyFolder:
    """A study on disk. A command that ends with another exit code than `expect` fails the test."""

    def __init__(self, root):
        self.root = Path(root)

    def __truediv__(self, path):
        return self.root / path

    def copy(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        return StudyFolder(root)

    def clone(self, root, *options):
        self.git("clone", "-q", *options, self.root.as_uri(), str(root))
        return StudyFolder(root)

    def command(self, *words, expect=0, env=None):
        done = subprocess.run(
            [str(word) for word in words],
            cwd=self.root,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return _checked(Finished(done.returncode, done.stdout), expect)

    def git(self, *arguments, expect=0):
        return self.command("git", *IDENTITY, *arguments, expect=expect)

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def dvc(self, *arguments, expect=0):
        return self.command("dvc", *arguments, expect=expect)

    def sequester(self, *arguments, expect=0):
        """Run a command in this process."""
        from sequester.cli.main import main

        return self._in_process(lambda: main([str(word) for word in arguments]), expect)

    def run(self, *only, expect=0):
        """Run the stages in this process, as `dvc repro -f` would. `only` names some of them."""
        from sequester.report import write_report
        from sequester.study import stage

        steps = {"split": lambda study: study.split()}
        steps["train_predict"] = lambda study: study.train_and_predict()
        for role in ROLES:
            steps[f"evaluate@{role}"] = lambda study, role=role: study.evaluate(role=role)
            steps[f"bootstrap_ci@{role}"] = lambda study, role=role: study.bootstrap(role=role)
        steps["benchmark"] = lambda study: study.benchmark()
        steps["report"] = lambda study: write_report(study.summarise(), "reports")

        def run_steps():
            for name in only or steps:
                with stage() as study:
                    steps[name](study)

        return self._in_process(run_steps, expect)

    def build(self, expect=0):
        """Run as far as the predictions, which is all that `register` needs."""
        return self.run("split", "train_predict", expect=expect)

    def finish(self, roles=ROLES):
        """Run what `dvc repro` would after `build`; or with `HELD_OUT`, after a whole run."""
        stages = [f"{stage}@{role}" for role in roles for stage in ("evaluate", "bootstrap_ci")]
        return self.run(*stages, "benchmark", "report")

    def look(self, role="test"):
        """Run one role's two stages, and return its sets' results."""
        self.run(f"evaluate@{role}", f"bootstrap_ci@{role}")
        return self.results(role)

    def _in_process(self, work, expect):
        text, code = io.StringIO(), 0
        with (
            contextlib.chdir(self.root),
            remembering(),
            patch.object(os, "fsync", lambda descriptor: None),  # No test cuts the power.
            contextlib.redirect_stdout(text),
            contextlib.redirect_stderr(text),
        ):
            try:
                work()
            except SystemExit as stop:
                code = stop.code or 0
        return _checked(Finished(code, text.getvalue()), expect)

    def change_plan(self, changes):
        """Set dotted keys in params.yaml. `...` removes one."""
        plan = yaml.load((self / "params.yaml").read_text(), yaml.CSafeLoader)
        for dotted, value in changes.items():
            *parents, key = dotted.split(".")
            section = plan
            for parent in parents:
                section = section.setdefault(parent, {})
            if value is ...:
                del section[key]
            else:
                section[key] = value
        (self / "params.yaml").write_text(as_yaml(plan))

    def table(self, name):
        return pd.read_csv(self / "data/raw" / name, dtype=str, keep_default_na=False)

    def write_table(self, name, frame, **options):
        frame.to_csv(self / "data/raw" / name, index=False, **options)

    def ids(self, name):
        return pd.read_parquet(self / f"data/features/{name}.parquet")["id"].tolist()

    def json(self, path):
        return json.loads((self / path).read_text())

    def results(self, role):
        return self.json(f"reports/{role}/results.json")["sets"]

    def status(self):
        return json.loads(self.sequester("status", "--json").text)["sets"]

    def entries(self, kind=None):
        """The entries that are present as files, oldest first."""
        found = [self.json(path) for path in (self / "ledger/entries").glob("*.json")]
        found.sort(key=lambda entry: entry["time"])
        return [entry for entry in found if kind in (None, entry["kind"])]


def _checked(finished, expect):
    assert expect is None or finished.code == expect, f"exit {finished.code}:\n{finished.text}"
    assert "Traceback" not in finished.text, finished.text
    return finished


def _scaffold(root, *, repository=None):
    root = Path(root)
    for folder in ("data/raw", "models", ".dvc"):
        (root / folder).mkdir(parents=True)
    for name in (*TEMPLATE, ".dvc/config", ".dvc/.gitignore", "models/README.md"):
        copy = shutil.copytree if (PROJECT / name).is_dir() else shutil.copy
        copy(PROJECT / name, root / name)
    (root / "requirements.txt").write_text("# Whatever is installed.\n")
    StudyFolder(repository or root).git("init", "-q", "-b", "main")
    return StudyFolder(root)


def small_study(root, changes=None, *, tables=None, repository=None):
    """A study of simulated cases that has not run yet. `repository` is a folder above `root`."""
    study = _scaffold(root, repository=repository)
    if tables is None:
        tables = {
            "main.csv": simulated(200, seed=1),
            "north.csv": simulated(80, seed=2, first_id=1001),
        }
    for name, frame in tables.items():
        study.write_table(name, frame)
    (study / "params.yaml").write_text(as_yaml(SMALL_PLAN))
    study.change_plan(changes or {})
    return study


def heart_study(root):
    """The example's plan and data, with an empty ledger."""
    study = _scaffold(root)
    shutil.copytree(PROJECT / "data/raw", study / "data/raw", dirs_exist_ok=True)
    plan = (PROJECT / "params.yaml").read_text()
    (study / "params.yaml").write_text(plan.replace("src/sequester", "requirements.txt"))
    return study
