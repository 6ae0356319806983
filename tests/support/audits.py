"""Reading what `sequester verify` found, and damaging a study as a person might."""

import hashlib
import json
import os
import re
import shutil
import zipfile

from support.studies import IDENTITY, PROJECT, StudyFolder

BRANCH = "evaluation-ledger"


def verify(study, *arguments, expect=0):
    """Return the checks by name."""
    printed = study.sequester("verify", "--json", *arguments, expect=expect).text
    found = json.loads(re.sub(r"^Warning: .*\n", "", printed, flags=re.MULTILINE))
    return {check["name"]: check for check in found["checks"]}


def failures(study, *arguments):
    """Return the problems of each failed check, as one text."""
    checks = verify(study, *arguments, expect=1)
    return {name: " ".join(each["problems"]) for name, each in checks.items() if each["problems"]}


def unchecked(checks):
    return {name: " ".join(each["unchecked"]) for name, each in checks.items() if each["unchecked"]}


def with_value(text, path, value):
    """Return JSON text in which the value at a dotted path is replaced."""
    document = inner = json.loads(text)
    *parents, key = (int(part) if part.isdigit() else part for part in path.split("."))
    for parent in parents:
        inner = inner[parent]
    assert not isinstance(inner, dict) or inner.get(key) != value
    inner[key] = value
    return json.dumps(document, indent=1)


def edit_json(file, path, value):
    file.write_text(with_value(file.read_text(), path, value))


def edit_unseen(study, table, case_id, column):
    """Change the last digit of one cell, and keep the file's size and time."""
    path = study / "data/raw" / table
    before, frame = path.stat(), study.table(table)
    cell = frame.loc[frame["id"] == case_id, column].item()
    frame.loc[frame["id"] == case_id, column] = cell[:-1] + ("2" if cell[-1] == "1" else "1")
    study.write_table(table, frame)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def entry_files(study, kind=None):
    """Return the paths of a study's entries, oldest first."""
    entries = {path: study.json(path) for path in (study / "ledger/entries").glob("*.json")}
    ordered = sorted(entries, key=lambda path: entries[path]["time"])
    return [path for path in ordered if kind in (None, entries[path]["kind"])]


def plant(study, entry):
    """Write an entry as docs/ledger-format.md describes it, and return its id."""
    content = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    entry_id = hashlib.sha256(content).hexdigest()
    (study / "ledger/entries" / f"{entry_id}.json").write_bytes(content)
    return entry_id


def plant_last(study, entry):
    """Plant a copy of an entry after the newest."""
    newest = entry_files(study)[-1].stem
    return plant(study, entry | {"parents": [newest], "time": "2999-01-01T00:00:00.000000Z"})


def ids_on_branch(study):
    paths = study.git("ls-tree", "-r", "--full-tree", "--name-only", BRANCH).text.split()
    return {path.rsplit("/", 1)[1].removesuffix(".json") for path in paths}


def file_digests(folder):
    """Return the SHA-256 of every file under a folder, git's own included."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def new_signer(study, folder):
    """Give the study's user a name and an SSH key that the study allows, and return the key."""
    key = folder / "key"
    study.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    identify(study)
    public = key.with_suffix(".pub").read_text()
    (study / "ledger/allowed_signers").write_text(f"test@example.org {public}")
    return key


def documented_script(heading, page):
    """Return the first shell block under a heading of a page in docs/."""
    section = (PROJECT / "docs" / page).read_text().split(f"\n{heading}\n")[1]
    return section.split("```sh\n")[1].split("```")[0]


def identify(study):
    for setting in IDENTITY[1::2]:
        study.git("config", *setting.split("="))


def run_script(study, script):
    identify(study)
    return study.command("sh", "-ec", script)


def members(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def repack(archive, changes, *, new_manifest=False):
    """Change an archive's files by name. None removes one."""
    files = {name: data for name, data in (members(archive) | changes).items() if data is not None}
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    if new_manifest:
        del files["SHA256SUMS"]
        lines = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items()]
        files["SHA256SUMS"] = "".join(lines).encode()
    with zipfile.ZipFile(archive, "w") as opened:
        for name, data in files.items():
            opened.writestr(name, data)


def away_from_any_study(archive, folder):
    """Return a folder with no repository, which holds a copy of the archive as `study.zip`."""
    folder.mkdir()
    shutil.copy(archive, folder / "study.zip")
    return StudyFolder(folder)


def shown_auc(study):
    """Return the test set's AUC as `evaluate@test` shows it, or None if it shows none."""
    shown = study.json("reports/test/estimates.json")["sets"]["test"]
    return shown["metrics"]["auc"]["estimate"] if "metrics" in shown else None


def recorded(study, kind):
    """Return the bodies of the entries of `evaluate@test` that both files and branch hold."""
    on_branch = ids_on_branch(study)
    bodies = [
        study.json(path)["body"] for path in entry_files(study, kind) if path.stem in on_branch
    ]
    return [body for body in bodies if (body["set"], body["stage"]) == ("test", "evaluate")]


def recorded_aucs(study):
    results = [body["results"] for body in recorded(study, "result") if "results" in body]
    return [each["metrics"]["auc"]["estimate"] for each in results]


def use_of_test(study):
    """Return the looks, the replays and the standing that `sequester status` gives."""
    status = study.status()["test"]
    return status["looks"], status["replays"], status["standing"]
