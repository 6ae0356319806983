"""A custodian and a developer, with clones of their own, a bare origin and a DVC remote."""

import contextlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import yaml
from dvc.repo import Repo

from support.remembering import remembering
from support.studies import QUICK, StudyFolder, as_yaml, simulated

CUSTODIAN = "Custodian <custodian@example.org>"
BINARY = ("--id", "id", "--label", "y", "--positive", "yes")
# Stands for the `python -P -m MODULE ARGUMENTS` that follows it.
RUN_MODULE = """
import runpy, sys
del sys.argv[:4]
sys.modules.pop(sys.argv[0])
runpy.run_module(sys.argv[0], run_name="__main__")
"""
UPDATES = {
    "count": 1,
    "goals": [{"set": "test", "metric": "auc", "difference": True, "above": -0.2}],
}


def acting_as(name):
    person = {"NAME": name, "EMAIL": f"{name.lower()}@example.org"}
    roles = ("AUTHOR", "COMMITTER")
    return patch.dict(os.environ, {f"GIT_{r}_{key}": person[key] for r in roles for key in person})


class Clone(StudyFolder):
    """One person's clone. The stages and DVC run in this process, which is much quicker."""

    def __init__(self, root, name):
        super().__init__(root)
        self.name, self.said = name, []

    def _in_process(self, work, expect):
        with acting_as(self.name):
            finished = super()._in_process(work, expect)
        self.said.append(finished.text)
        return finished

    @contextlib.contextmanager
    def _dvc(self):
        with remembering(), contextlib.chdir(self.root), Repo() as project:
            yield project

    def _cached(self):
        """Name all that has files in DVC's cache, which spares DVC loading the other stages."""
        pointers = (path for path in self.root.rglob("*.dvc") if path.is_file())
        return [*(str(path.relative_to(self.root)) for path in pointers), "split", "train_predict"]

    def _differs_in_data(self):
        """Whether DVC's records here differ from the origin's. If not, it has nothing to move."""
        records = ("--", "dvc.lock", "*.dvc")
        changed = self.git("diff", "--quiet", "origin/main", *records, expect=None).code
        return changed or self.git("ls-files", "--others", "--exclude-standard", *records).text

    def push(self, *flags):
        if (self / "data/predictions").is_dir() and self.name != "Custodian":
            with self._dvc() as project:
                for target in ("data/raw.dvc", "split", "train_predict"):
                    project.commit(target, force=True)
        if self._differs_in_data():
            with self._dvc() as project:
                project.push(self._cached())
        self.commit()
        self.git("push", "-q", *flags, "origin", "main", "evaluation-ledger")

    def pull(self):
        """Return whether DVC had anything to bring."""
        self.git("fetch", "-q", "--prune", "origin")
        is_behind = not (self / "data/raw").is_dir() or self._differs_in_data()
        self.git("reset", "-q", "--hard", "origin/main")
        self.git("fetch", "-q", ".", "origin/evaluation-ledger:evaluation-ledger", expect=None)
        if is_behind:
            with self._dvc() as project:
                project.pull(self._cached(), force=True, allow_missing=True)
        return bool(is_behind)


class Team:
    """Every path between its parts is relative, so the whole folder can be copied."""

    def __init__(self, root):
        self.root = Path(root)
        self.custodian = Clone(self.root / "custodian", "Custodian")
        self.developer = Clone(self.root / "developer", "Developer")
        self.vault = self.root / "vault"

    @classmethod
    def start(cls, root, *flags, tables=None, vault=True):
        """Make a study of the tables, by default of 300 simulated cases, and clone it."""
        team = cls(root)
        desk = Clone(team.root, "Custodian")
        team.root.mkdir(parents=True, exist_ok=True)
        for name, table in (tables or {"cases.csv": simulated(300, seed=1)}).items():
            table.to_csv(desk / name, index=False)
        flags = flags if "--id" in flags else ("--data", "cases.csv", *BINARY, *flags)
        init = desk.sequester("init", "custodian", *flags, *(["--vault", "vault"] * vault))
        team.init_said = init.text
        desk.git("init", "-q", "--bare", "-b", "main", "origin.git")
        team.custodian.git("remote", "add", "origin", "../origin.git")
        with (team.custodian / ".dvc/config").open("a") as config:
            config.write("    remote = data\n['remote \"data\"']\n    url = ../../dvc-remote\n")
        team.custodian.change_plan(QUICK)
        if not vault:
            team.custodian.run("split")
        team.custodian.push()
        team.clone_afresh()
        return team

    def copy(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        return Team(root)

    def clone_afresh(self):
        shutil.rmtree(self.developer.root, ignore_errors=True)
        StudyFolder(self.root).git("clone", "-q", "origin.git", "developer")
        self.developer.git("remote", "set-url", "origin", "../origin.git")
        self.developer.git("branch", "-q", "evaluation-ledger", "origin/evaluation-ledger")
        self.developer.pull()

    def register(self, changes=None, *sets):
        """The developer changes the plan, registers and pushes; the custodian pulls."""
        self.developer.change_plan(changes or {})
        self.developer.build()
        said = self.developer.sequester("register", *(sets or ["test"]), "--reason", "Ready").text
        self.developer.push()
        self.custodian.pull()
        return said

    def look(self, *words, expect=0):
        words = words if words and not words[0].startswith("--") else ("test", *words)
        return self.custodian.sequester("look", *words, "--vault", self.vault, expect=expect).text

    def hand_back(self, *, report=False):
        """The custodian pushes; the developer pulls, and runs as far as the test set's results.

        With `report`, the developer runs to the end.
        """
        self.custodian.push()
        has_new_data = self.developer.pull()
        self.developer.sequester("sync")
        if has_new_data:
            self.developer.build()
        if report:
            self.developer.finish()
        else:
            self.developer.look()
        return self.developer.results("test").get("test")

    def evaluate(self, changes=None, *flags, report=False):
        self.register(changes)
        self.look(*flags)
        return self.hand_back(report=report)

    def refreeze(self, *words, expect=0):
        self.custodian.pull()
        flags = ("--vault", self.vault, "--reason", "Corrected")
        return self.custodian.sequester("freeze", *words, *flags, expect=expect).text

    def held_out(self, name="test"):
        return pd.read_csv(self.vault / f"private/tables/{name}.csv", dtype=str)

    def hold_out(self, table, name="test"):
        table.to_csv(self.vault / f"private/tables/{name}.csv", index=False)

    def set_policy(self, **keys):
        path = self.vault / "policy.yaml"
        path.write_text(as_yaml(yaml.safe_load(path.read_text()) | keys))

    def run_models_warm(self):
        """Spare each run of a model its imports, in a test that is not about the sandbox."""
        self.set_policy(wrapper=shlex.join(["warm-python", RUN_MODULE]))

    def in_vault(self, kind):
        paths = (self.vault / "private/entries").glob("*.json")
        return {path.name for path in paths if f'"kind":"{kind}"' in path.read_text()}

    def within_reach(self):
        """All that the developer can read, as text: files, git's objects, DVC's, and output."""
        texts = [*self.developer.said, *self.custodian.said]
        for folder in (self.developer.root, self.root / "dvc-remote"):
            texts += [_as_text(path) for path in folder.rglob("*") if path.is_file()]
        for repository in (self.developer.root, self.root / "origin.git"):
            every_object = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
            texts.append(subprocess.check_output(every_object).decode(errors="replace"))
        return "\n".join(texts)


def _as_text(path):
    content = path.read_bytes()
    if content.startswith(b"PAR1"):
        return pd.read_parquet(path).to_csv()
    return content.decode(errors="replace")
