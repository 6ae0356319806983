"""A new user's folder, and the examples in the docs run as that user would type them."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

from support.studies import HELD_OUT, PROJECT, StudyFolder, simulated

FLAGS = ("--data", "cases.csv", "--id", "id", "--label", "y")
RECORDING = {"git add", "git commit", "sequester register", "sequester rehearse"}


def cases(n=120, *, seed=1, first_id=1):
    """Simulated cases with a hospital, and an admission on each day from 2023-10-01."""
    days = np.datetime64("2023-10-01") + np.arange(n)
    table = simulated(n, seed=seed, first_id=first_id)
    return table.assign(hospital=np.resize(["A", "B", "C"], n), admitted=days.astype(str))


def scored(table):
    """Add the true risk as the column `p`."""
    return table.assign(p=1 / (1 + np.exp(table["b"] - 1.8 * table["a"])))


class Desk(StudyFolder):
    """The folder in which a user keeps tables and types `sequester init`."""

    def save(self, name, table, **options):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(self / name, index=False, **options)

    def init(self, *flags, folder="study", expect=0):
        self.said = self.sequester("init", folder, *flags, expect=expect).text
        return StudyFolder(self / folder)

    def contents(self):
        """Every file's bytes and every folder, but for DVC's own scratch space."""
        paths = [path for path in self.root.rglob("*") if ".dvc/tmp" not in path.as_posix()]
        return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "desk")
    desk.save("cases.csv", cases())
    return desk


def plan_of(study):
    return yaml.safe_load((study / "params.yaml").read_text())


def staged_by_add_all(study):
    """The paths that git holds after `git add -A`, from the top of the repository."""
    study.git("add", "-A")
    return set(study.git("ls-files", "-z", "--full-name", ":/").text.split("\0")[:-1])


def blocks(page, heading, language="sh"):
    """The code blocks between a heading of a page in docs/ and the next heading."""
    text = (PROJECT / "docs" / page).read_text()
    after = re.split(rf"^#+ {re.escape(heading)}\n", text, flags=re.MULTILINE)[1]
    section = re.split(r"^##+ ", after, flags=re.MULTILINE)[0]
    return re.findall(rf"```{language}\n(.*?)```", section, flags=re.DOTALL)


def commands(block):
    return [shlex.split(line) for line in block.replace("\\\n", "").splitlines()]


def follow(folder, lines):
    """Run commands, with the stages in this process, and return the folder that they end in."""
    is_current = False  # Has the study run, with only records made since?
    for program, *arguments in lines:
        if program == "cd":
            folder = StudyFolder(folder / arguments[0])
        elif [program, *arguments] == ["dvc", "repro"]:
            folder.finish(HELD_OUT) if is_current else folder.run()
        elif program in ("sequester", "git", "dvc"):
            getattr(folder, program)(*arguments)
        else:
            folder.command(program, *arguments)
        step = " ".join([program, *arguments[:1]])
        is_current = [program, *arguments] == ["dvc", "repro"] or (is_current and step in RECORDING)
    return folder


def write_scripts(folder, scripts):
    """Save Python blocks under the names in their first lines."""
    for script in scripts:
        name = Path(script.partition("\n")[0].removeprefix("# "))
        (folder / name).write_text(script)
