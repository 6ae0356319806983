"""Feed mutated files to a reader, and keep any that ends in neither a result nor a refusal.

    python benchmarks/fuzz.py tables --seconds 600
    python benchmarks/fuzz.py plans --seconds 600
    python benchmarks/fuzz.py archives --seconds 600 --archive study.zip

A finding is an unplanned exception, a library's warning, an input that takes too long or too much
memory, or "Sequester itself failed" from `verify`. The seed and a case's number fix its input.
"""

import argparse
import contextlib
import copy
import datetime
import faulthandler
import io
import json
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import pandas as pd
import yaml

from sequester import tables
from sequester.audit.archive.checking import verify_archive
from sequester.audit.archive.zipping import MANIFEST, sha256, zipped
from sequester.audit.running import Audit
from sequester.audit.trust import Trust
from sequester.errors import InputError, SequesterError
from sequester.plan.reading import parse_plan
from sequester.plan.yaml12 import read_plan_text

PROJECT = Path(__file__).resolve().parents[1]
MEMORY_BYTES = 4 << 30
CPU_SECONDS_PER_INPUT = 10

TOKENS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|.-:#&*!?[]{}<>%\\\x81\xe9\xff"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"sep=", b"NA", b"1e999", b"1e-320", b"-1", b"0", b"9" * 5000),
    *(b"31/02/2024", b"0001-01-01T00:00+14:00", b"01JAN2023:00:00:00", b"1.234,5", b"Total"),
    *(b"XFD1048576", b"99999999999", b"<f>1</f>", b"&a ", b"*a", b"<<: ", b"!!binary ", b"!!set "),
    *(b"[" * 2000, b"---\n", b"%YAML 1.1\n", b".nan", b'"\\ud800"', "²٣\u2212\u2028İ".encode()),
]
VALUES = [
    *(None, True, False, 0, 1, -1, 2, 0.5, -0.5, 1e308, 1e-320, 10**30, 10**400),
    *(float("nan"), float("inf"), "", " ", "x", "test", "../x", "\0", "\ud800", "{0}", "a" * 5000),
    *([], {}, [None], [[]], [0], ["x"], [{}], {"x": None}, {"x": {}}, {"": 1}),
]


class TooSlow(BaseException):
    """Not an `Exception`, so that no reader takes it for damage."""


def mutate_bytes(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 2, 8, 64])
        match rng.randrange(6):
            case 0:
                data[start:end] = rng.randbytes(end - start)
            case 1:
                data[start:end] = data[start:end] * rng.choice([0, 0, 2, 300])
            case 2:
                del data[start if rng.random() < 0.2 else len(data) :]
            case 3 if words := list(re.finditer(rb"[\w.]+", bytes(data))):
                word = rng.choice(words)
                data[word.start() : word.end()] = rng.choice([*TOKENS, rng.choice(words)[0]])
            case _:
                data[start:end] = rng.choice(TOKENS)
    return bytes(data)


def places(document):
    """Yield each container with each of its keys. Of a list, a few items stand for all."""
    if isinstance(document, dict | list):
        for key in list(document) if isinstance(document, dict) else range(len(document))[:3]:
            yield document, key
            yield from places(document[key])


def mutate_document(document, rng, donor=None):
    """Remove or replace a value, or add a key that the donor has."""
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if not (found := list(places(document))):
            break
        parent, key = rng.choice(found)
        other, other_key = rng.choice(list(places(donor)) if donor else found)
        match rng.randrange(6):
            case 0:
                del parent[key]
            case 1:
                parent[key] = copy.deepcopy(other[other_key])
            case 2 if isinstance(parent, dict):
                parent[str(other_key)] = copy.deepcopy(other[other_key])
            case _:
                parent[key] = copy.deepcopy(rng.choice(VALUES))
    return document


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class Tables:
    """CSV, Excel and Parquet files, and every typed view of their columns."""

    name = "table"

    def __init__(self):
        frame = pd.DataFrame(
            {
                "id": [f"{number:03}" for number in range(12)],
                "site": pd.Categorical(["Zürich", 'a "b",\nc', None] * 4),
                "seen": [datetime.datetime(2024, month, 13) for month in range(1, 13)],
                "y": [True, False] * 6,
                "dose": [1234.5, -0.7, None, 1e12] * 3,
            }
        )
        european = frame.to_csv(sep=";", decimal=",", date_format="%d/%m/%Y", index=False)
        self.texts = [
            frame.to_csv().encode(),
            f"Visits\n\n{european}".encode("cp1252"),
            frame.to_csv(sep="\t", date_format="%d %b %Y %H:%M").encode("utf-16"),
            frame.to_csv(sep=" ", index_label=False, quoting=2).encode(),
        ]
        self.parquets = [frame.to_parquet(compression=kind) for kind in (None, "snappy")]
        frame.to_excel(workbook := io.BytesIO(), engine="openpyxl")
        self.workbook = workbook.getvalue()

    def make(self, rng):
        kind = rng.random()
        if kind < 0.7:
            seeds = self.texts if kind < 0.4 else self.parquets if kind < 0.67 else [self.workbook]
            return mutate_bytes(rng.choice(seeds), rng)
        files = members(self.workbook)
        name = rng.choice([*files, *["xl/worksheets/sheet1.xml"] * 10])
        return zipped(files | {name: mutate_bytes(files[name], rng)})

    def read(self, path, rng):
        settings = [("header_row", 2), ("decimal", ","), ("dates", "day_first")]
        settings += [("delimiter", "space"), ("encoding", "utf-16"), ("encoding", "shift_jis")]
        options = dict(setting for setting in settings if rng.random() < 0.05)
        table = tables.read_table(path, options=tables.ReadOptions(**options))
        views = [tables.numbers, tables.feature, tables.dates]
        views += [tables.class_labels, tables.group_labels]
        for key in [*table.cells.columns[:8], "absent"]:
            for view in views:
                with contextlib.suppress(InputError):
                    view(table, key, setting="--column")
            if key in table.cells:
                tables.canonical(table.cells[key])


class Plans:
    """The example's plan and the manual's fragments, mutated as text and as values."""

    name = "params.yaml"

    def __init__(self):
        self.text = (PROJECT / "params.yaml").read_bytes()
        self.full = parse_plan(self.text.decode()).model_dump(mode="json", by_alias=True)
        self.example = yaml.safe_load(self.text)
        pages = "".join(page.read_text() for page in sorted(PROJECT.glob("docs/*.md")))
        blocks = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL))
        self.fragments = [block for block in blocks if block.keys() <= self.example.keys()]

    def make(self, rng):
        if rng.random() < 0.4:
            return mutate_bytes(self.text, rng)
        plan = copy.deepcopy(self.example)
        if rng.random() < 0.5:
            for key, part in copy.deepcopy(rng.choice(self.fragments)).items():
                plan[key] = plan[key] | part if isinstance(part, dict) else part
        elif rng.random() < 0.5:
            section = rng.choice(list(plan))
            plan[section] = copy.deepcopy(self.full[section])
        return yaml.safe_dump(mutate_document(plan, rng, self.full), sort_keys=False).encode()

    def read(self, path, rng):
        parse_plan(read_plan_text(path)).model_dump(mode="json")


class Archives:
    """An exported study. Manifest and entry ids are repaired, so that damage reaches the checks."""

    name = "study.zip"

    def __init__(self, path):
        self.content = path.read_bytes()
        self.files = members(self.content)
        del self.files[MANIFEST]

    def make(self, rng):
        if rng.random() < 0.15:
            cut = rng.choice([0, self.content.index(b"PK\x01\x02")])
            return self.content[:cut] + mutate_bytes(self.content[cut:], rng)
        files = dict(self.files)
        weights = [12 if name.endswith(("results.json", "params.yaml")) else 1 for name in files]
        weights = [
            each + 3 * name.endswith(".json") for each, name in zip(weights, files, strict=True)
        ]
        (name,) = rng.choices(list(files), weights)
        if rng.random() < 0.03:
            del files[name]
        elif name.startswith("ledger/entries/"):
            self.replace_entry(files, name, self.mutated(name, rng))
        else:
            files[name] = self.mutated(name, rng)
        return zipped(files)

    def mutated(self, name, rng):
        if rng.random() < 0.2 or not name.endswith((".json", ".yaml")):
            return mutate_bytes(self.files[name], rng)
        if name.endswith(".yaml"):
            return yaml.safe_dump(mutate_document(yaml.safe_load(self.files[name]), rng)).encode()
        document = mutate_document(json.loads(self.files[name]), rng)
        text = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return text.encode(errors="backslashreplace")

    def replace_entry(self, files, name, content):
        """An entry is named by its hash, so each later entry changes in turn."""
        files[name] = content
        while stale := [
            path
            for path in files
            if path.startswith("ledger/entries/") and Path(path).stem != sha256(files[path])
        ]:
            old, new = Path(stale[0]).stem, sha256(files[stale[0]])
            files[stale[0].replace(old, new)] = files.pop(stale[0])
            for path in files:
                files[path] = files[path].replace(old.encode(), new.encode())

    def read(self, path, rng):
        faults, failing_as = [], Audit.failing_as

        @contextlib.contextmanager
        def keeping_the_traceback(audit, name):
            with failing_as(audit, name):
                try:
                    yield
                except Exception as error:
                    faults.append(error)
                    raise

        Audit.failing_as = keeping_the_traceback
        try:
            audit = verify_archive(path, Trust.read(None, None))
        finally:
            Audit.failing_as = failing_as
        if "Sequester itself failed" in json.dumps(audit.to_json()):
            raise next(each for each in faults if not isinstance(each, SequesterError | OSError))
        if not audit.passed:
            raise InputError("verification failed")


def too_slow(*_):
    raise TooSlow


def outcome(target, path, rng):
    """Return "read", "refused", or the kind and place of a finding."""
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_INPUT)
    # A hang inside compiled code hears no signal, so this ends the run.
    faulthandler.dump_traceback_later(12 * CPU_SECONDS_PER_INPUT, exit=True, file=sys.__stderr__)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("error")
            target.read(path, rng)
    except SequesterError:
        return "refused"
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = [frames[0], *(each for each in frames if "/sequester/" in each.filename)][-1]
        place = f"{frame.filename.split('/sequester/')[-1]}:{frame.lineno}"
        return f"{type(error).__name__} at {place}\t{str(error)[:100]!r}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()
    return "read"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reader", choices=["tables", "plans", "archives"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--archive", type=Path, help="a zip file from `sequester export`")
    arguments = parser.parse_args()
    if arguments.reader == "archives" and arguments.archive is None:
        parser.error("archives needs --archive")
    makers = {"tables": Tables, "plans": Plans, "archives": lambda: Archives(arguments.archive)}
    target, folder = makers[arguments.reader](), Path(tempfile.mkdtemp(prefix="fuzz-"))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    faulthandler.enable()
    print(f"Inputs are in {folder}", flush=True)

    counts, end = Counter(), time.monotonic() + arguments.seconds
    while time.monotonic() < end:
        case = counts.total()
        rng, path = random.Random(f"{arguments.seed}/{case}"), folder / target.name
        path.write_bytes(target.make(rng))
        kind, _, detail = outcome(target, path, rng).partition("\t")
        counts[kind] += 1
        if detail and counts[kind] == 1:
            print(kind, detail, path.rename(folder / f"{case}-{target.name}").name, flush=True)

    findings = counts.total() - counts["read"] - counts["refused"]
    print(
        f"{counts.total():,} inputs: {counts['read']:,} read, {counts['refused']:,} refused, "
        f"{findings:,} findings. CPU {time.process_time():.0f} s, "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB."
    )
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
