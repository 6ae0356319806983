"""What to tell the user once a study is made."""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path

from sequester.plan.plan import Plan
from sequester.terminal import printable
from sequester.trail.git import identity


def print_next_steps(folder: Path, plan: Plan) -> None:
    """Print the commands that lead from a new study to its archive."""
    steps = [] if folder.resolve() == Path.cwd() else [(f"cd {shlex.quote(str(folder))}", "")]
    steps = [*_activation(), *steps]
    user = identity(folder)
    if not user.name:
        steps.append(('git config user.name "YOUR NAME"', "the ledger names you, for good"))
    if not user.email:
        steps.append(("git config user.email YOUR@EMAIL", "a signature needs it"))
    steps.append(("dvc repro", "as often as you like: held-out sets stay sealed"))
    if plan.held_out:
        roles = " ".join(dict.fromkeys(plan.held_out.values()))
        steps += [
            (f"sequester register {roles}", "once the model and evaluation.goals are final"),
            ("git add -A && git commit -m Register", "git takes the plan, never the data"),
            ("dvc repro", "the look: recorded, then shown"),
            ("git add -A && git commit -m Look", ""),
            ("sequester verify", "what a reviewer or CI runs"),
            ("sequester sign --meaning author", "optional; add --key with your SSH key"),
            ("sequester export study.zip", "one archive for an auditor"),
        ]
    print("\nCheck params.yaml, since the first run freezes the held-out sets. Then:")
    _print_steps(steps)
    print("The report will be reports/report.html.")


def print_custody_steps(folder: Path, vault: Path, plan: Plan) -> None:
    """Print what the custodian and then the developers do with a new study."""
    roles = " ".join(dict.fromkeys(plan.held_out.values()))
    look = f"sequester look {roles} --vault {shlex.quote(os.path.relpath(vault, folder))}"
    print(f"\nThe vault is {printable(str(vault))}. Back it up, and let no developer read it.")
    if plan.data.withhold == "labels":
        print(
            "Developers will have the predictions, from which a look's exact results can give "
            "labels away. With --withhold all they have none."
        )
    _print_steps(
        [
            (f"cd {shlex.quote(str(folder))}", ""),
            ("git add -A && git commit -m Freeze", ""),
            ("git push --all && dvc push", "once both have a remote"),
        ]
    )
    print("Developers then clone it:")
    _print_steps(
        [
            ("dvc pull --allow-missing", "once"),
            ("dvc repro", "as often as they like"),
            (f"sequester register {roles}", "then commit, `git push` and `dvc push`"),
        ]
    )
    print("You make the look, and never run `dvc repro`, which runs their code:")
    run_model = " --run-model" if plan.data.withhold == "all" else ""
    _print_steps([("git pull && dvc pull", ""), (look + run_model, "")])


def _activation() -> list[tuple[str, str]]:
    """The shell must find both programs, which pipx and `uv tool` leave to the user."""
    if not (lacking := [name for name in ("sequester", "dvc") if shutil.which(name) is None]):
        return []
    folder = sysconfig.get_path("scripts")
    posix = f'export PATH={shlex.quote(folder)}:"$PATH"'
    step = f"set PATH={folder};%PATH%" if os.name == "nt" else posix
    return [(step, f"this shell does not find {' or '.join(lacking)}")]


def _print_steps(steps: list[tuple[str, str]]) -> None:
    for step, comment in steps:
        print(f"  {printable(step):<36}  {f'# {comment}' if comment else ''}".rstrip())
