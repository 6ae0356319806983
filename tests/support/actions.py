"""GitHub on this machine: a bare repository, and a runner for the workflow's jobs.

The shell steps run as written, under their own conditions and variables. The published actions,
`gh` and `pip` need GitHub or an index, so each has a small stand-in.
"""

import contextlib
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import yaml

from sequester.scaffold.template import workflow_file
from support.remembering import remembering
from support.studies import StudyFolder

REPOSITORY = "lab/study"

_PROTECTION = """#!/bin/sh
if [ -e "protected-${1##*/}" ]; then echo "GH006: Protected branch update failed."; exit 1; fi
"""
_PIP = '#!/bin/sh\necho "$@" >> "$HUB/installed"\n'
_GH = """
import json, os, pathlib, subprocess, sys
path, *flags = sys.argv[2:]
option = lambda name: flags[flags.index(name) + 1] if name in flags else None
store = pathlib.Path(os.environ["HUB"], "api.json")
api = json.loads(store.read_text())
body = option("--field") and pathlib.Path(option("--field").removeprefix("body=@")).read_text()
if option("--method") == "POST":
    user = {"login": "github-actions[bot]"}
    api["comments"].append({"id": len(api["comments"]), "user": user, "body": body})
elif option("--method") == "PATCH":
    api["comments"][int(path.removeprefix("repos/lab/study/issues/comments/"))]["body"] = body
else:
    answers = {"pulls/7": api["pull"], "issues/7/comments": api["comments"]}
    answer = json.dumps(answers[path.removeprefix("repos/lab/study/")])
    subprocess.run(["jq", "-r", option("--jq")], input=answer, text=True, check=True)
store.write_text(json.dumps(api))
"""
# Hands a command to the tests' process, which has made the slow imports already.
_RELAY = """
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as line:
    line.connect(os.environ["RELAY"])
    words = [os.path.basename(sys.argv[0]), *sys.argv[1:]]
    line.sendall(json.dumps([words, os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    code, output, errors = json.loads(line.makefile().readline())
sys.stderr.write(errors)
sys.stdout.write(output)
sys.exit(code)
"""


class Hub(StudyFolder):
    """The remote `origin` of a study, with one pull request. `main` is protected."""

    @classmethod
    def of(cls, study, root):
        hub = cls(root)
        study.git("init", "-q", "--bare", "-b", "main", root)
        _script(hub / "hooks/update", _PROTECTION)
        study.git("remote", "add", "origin", root)
        study.git("push", "-q", "origin", "main", "evaluation-ledger")
        hub.protect("main")
        (hub / "api.json").write_text('{"comments": []}')
        return hub

    def protect(self, branch):
        (self / f"protected-{branch}").touch()

    def comments(self):
        return [comment["body"] for comment in self.json("api.json")["comments"]]

    def change_api(self, **keys):
        (self / "api.json").write_text(json.dumps(self.json("api.json") | keys))

    def tip(self, branch):
        return self.git("rev-parse", branch).text.strip()

    def kinds(self):
        """The kind of each entry that the ledger's branch holds."""
        paths = self.git("ls-tree", "-r", "--name-only", "evaluation-ledger").text.split()
        texts = (self.git("show", f"evaluation-ledger:{path}").text for path in paths)
        return [json.loads(text)["kind"] for text in texts]

    def pull_request(self, branch, *, source=REPOSITORY, **options):
        head = {"sha": self.tip(branch), "repo": {"full_name": source}}
        self.change_api(pull={"head": head})
        event = {"pull_request": {"number": 7, "head": head}}
        return Run(self, {"event_name": "pull_request", "event": event}, **options)

    def by_hand(self, branch, **options):
        return Run(self, {"event_name": "workflow_dispatch", "sha": self.tip(branch)}, **options)


@dataclass
class Job:
    folder: Path
    result: str = "success"
    outputs: dict = field(default_factory=dict)
    log: str = ""
    summary: str = ""


class Run:
    """One run of the workflow. With `real_processes`, DVC itself runs the stages."""

    def __init__(self, hub, github, *, variables=None, secrets=None, real_processes=False):
        self.hub, self.jobs, self.artifacts = hub, {}, {}
        self.root = Path(tempfile.mkdtemp(prefix="run-", dir=hub.root.parent))
        self.workflow = yaml.safe_load(workflow_file("", software="requirements.txt")[1])
        github |= {"repository": REPOSITORY, "base_ref": "main", "triggering_actor": "someone"}
        self.context = {"github": github, "vars": variables, "secrets": secrets, "needs": {}}
        python = f"#!{sys.executable} -IS\n"
        relayed = {} if real_processes else dict.fromkeys(("dvc", "sequester"), python + _RELAY)
        for name, text in {"pip": _PIP, "gh": python + _GH, **relayed}.items():
            _script(self.root / "bin" / name, text)
        self._steps = self._all_steps()

    def until(self, name):
        """Run up to the step of this name, and stop before it."""
        assert name in self._steps
        return self

    def finish(self):
        list(self._steps)
        return self

    def results(self):
        return {name: job.result for name, job in self.jobs.items()}

    def _all_steps(self):
        for name, definition in self.workflow["jobs"].items():
            job = self.jobs[name] = Job(self.root / name)
            needs_met = all(each["result"] == "success" for each in self.context["needs"].values())
            if _holds(definition["if"], self.context, is_well=needs_met):
                yield from self._job(job, definition)
            else:
                job.result = "skipped"
            self.context["needs"][name] = {"result": job.result, "outputs": job.outputs}

    def _job(self, job, definition):
        (job.folder / "temp").mkdir(parents=True)
        (job.folder / "work").mkdir()
        context = self.context | {"steps": {}}
        for step in definition["steps"]:
            yield step.get("name")
            context["job"] = {"status": job.result}
            outcome, outputs = "skipped", {}
            if _holds(step.get("if", "success()"), context, is_well=job.result == "success"):
                settings = self.workflow["env"] | definition.get("env", {}) | step.get("env", {})
                outcome, outputs = self._step(job, step, _filled(settings, context), context)
            job.result = "failure" if outcome == "failure" else job.result
            context["steps"][step.get("id")] = {"outcome": outcome, "outputs": outputs}
        job.outputs = _filled(definition.get("outputs", {}), context)

    def _step(self, job, step, settings, context):
        if "uses" in step:
            self._action(job, step["uses"], _filled(step["with"], context))
            return "success", {}
        output, summary = job.folder / "output", job.folder / "summary"
        output.write_text("")
        summary.touch()
        settings |= {
            "GITHUB_OUTPUT": output,
            "GITHUB_STEP_SUMMARY": summary,
            "HUB": self.hub.root,
            "PATH": f"{self.root / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": job.folder / "temp",
        }
        code, log = _shell(step["run"], job.folder / "work", settings)
        assert "Traceback" not in log, log
        job.log, job.summary = job.log + log, summary.read_text()
        found = re.findall(r"(?ms)^(\w+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", output.read_text())
        outputs = {name: line or lines for name, line, _, lines in found}
        return "failure" if code else "success", outputs

    def _action(self, job, action, inputs):
        if action.startswith("actions/checkout@"):
            assert inputs["fetch-depth"] == "0"
            work = self.hub.clone(job.folder / "work")
            work.git("checkout", "-q", "--detach", inputs["ref"])
            work.git("branch", "-D", "main")
            if inputs.get("persist-credentials") == "false":
                work.git("remote", "set-url", "--push", "origin", job.folder / "no-credentials")
        elif action.startswith("actions/upload-artifact@"):
            kept = self.artifacts[inputs["name"]] = self.root / inputs["name"]
            shutil.copytree(job.folder / "work" / inputs["path"], kept)


def _script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def _shell(script, folder, settings):
    """Run a step as `shell: bash` does, and serve the commands that it relays."""
    with (
        tempfile.TemporaryDirectory() as short_path,
        tempfile.TemporaryFile("w+") as log,
        socket.create_server(f"{short_path}/relay", family=socket.AF_UNIX) as server,
    ):
        settings = {name: str(value) for name, value in settings.items()}
        env = os.environ | settings | {"RELAY": server.getsockname()}
        command = ["bash", "-eo", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        server.settimeout(0.02)
        while shell.poll() is None:
            with contextlib.suppress(TimeoutError), server.accept()[0] as line:
                answer = _relayed(*json.loads(line.makefile().readline()))
                line.sendall(json.dumps(answer).encode() + b"\n")
        log.seek(0)
        return shell.returncode, log.read()


def _relayed(words, folder, env):
    from dvc.cli import main as dvc_main

    from sequester.cli.main import main

    output, errors, code = io.StringIO(), io.StringIO(), 0
    with patch.dict(os.environ, env, clear=True), contextlib.chdir(folder):
        if words == ["dvc", "repro"]:
            finished = StudyFolder(folder).run(expect=None)
            return finished.code, finished.text, ""
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors), remembering():
            try:
                code = (dvc_main if words[0] == "dvc" else main)(words[1:]) or 0
            except SystemExit as stop:
                code = stop.code or 0
    return code, output.getvalue(), errors.getvalue()


def _holds(condition, context, *, is_well):
    condition = condition.removeprefix("${{").removesuffix("}}")
    if not re.search(r"\b(always|cancelled|success)\(\)", condition):
        condition = f"success() && ({condition})"
    return _value(condition, context | {"success()": is_well, "always()": True})


def _filled(settings, context):
    def text(value):
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {
        name: re.sub(r"\$\{\{(.*?)\}\}", lambda each: text(_value(each[1], context)), text(value))
        for name, value in settings.items()
    }


def _value(expression, context):
    """Evaluate one of GitHub's expressions, by putting it into Python."""

    def translated(token):
        word = token[0]
        if word.startswith("'") or word == "!=":
            return word
        if word in ("&&", "||", "!"):
            return {"&&": " and ", "||": " or ", "!": " not "}[word]
        value = context
        for key in word.split("."):
            value = (value or {}).get(key, "")
        return repr(value)

    tokens = r"'[^']*'|&&|\|\||!=?|[\w.]+(?:\(\))?"
    return eval(f"({re.sub(tokens, translated, expression)})")
