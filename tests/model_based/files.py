"""A study's own files as its user sees them, read and written without Sequester.

An id's last four digits name the true person, however it is spelled or renumbered.
"""

import csv
import json
import math
import re
from dataclasses import dataclass

import pyarrow.parquet as pq
import yaml

PEOPLE = 10_000
MISSING_CODE = "-999"
SITES = ("A", "B", "C")
SUPPLIED = ("first", "second")


def number_in(case_id):
    return int(re.search(r"\d+", case_id).group())


def person_of(row):
    return number_in(row["id"]) % PEOPLE


def new_person(rng, person, *, prefix=""):
    """Outcomes and sites take turns, so that every small set has both classes."""
    is_ill = (person % 2 == 0) != (rng.random() < 0.15)
    return {
        "id": f"{prefix}{person}",
        "site": SITES[person % 3],
        "a": f"{rng.gauss(is_ill, 1):.3f}",
        "b": f"{rng.gauss(-0.5 * is_ill, 1):.3f}",
        "y": "yes" if is_ill else "no",
    }


def new_score(rng, person):
    return f"{1 / (1 + math.exp(-rng.gauss(0.5 - person % 2, 1))):.4f}"


@dataclass
class Sheet:
    rows: list[dict[str, str]]
    delimiter: str = ","
    line_end: str = "\n"


class Files:
    def __init__(self, root):
        self.root = root
        self.recruited = set()

    def plan(self):
        return yaml.load((self.root / "params.yaml").read_text(), yaml.CSafeLoader)

    def save_plan(self, plan):
        text = yaml.dump(plan, Dumper=yaml.CSafeDumper, sort_keys=False)
        (self.root / "params.yaml").write_text(text)

    def read(self, path):
        text = (self.root / path).read_bytes().decode()
        delimiter = ";" if ";" in text else ","
        rows = list(csv.DictReader(text.splitlines(), delimiter=delimiter))
        return Sheet(rows, delimiter, "\r\n" if "\r" in text else "\n")

    def save(self, path, sheet):
        with (self.root / path).open("w", newline="") as file:
            writer = csv.DictWriter(
                file, list(sheet.rows[0]), delimiter=sheet.delimiter, lineterminator=sheet.line_end
            )
            writer.writeheader()
            writer.writerows(sheet.rows)

    def in_folder(self, folder):
        return sorted(f"{folder}/{path.name}" for path in (self.root / folder).glob("*.csv"))

    def contents(self, folder):
        return [(path, (self.root / path).read_bytes()) for path in self.in_folder(folder)]

    def people(self, path):
        return {person_of(row): row for row in self.read(path).rows}

    def drawn(self, name):
        """The people whom the split put in a set. The oracle cannot foretell a random draw."""
        table = pq.ParquetFile(self.root / f"data/features/{name}.parquet").read(["id"])
        return {number_in(each) % PEOPLE for each in table["id"].to_pylist()}

    def shown(self, role, file):
        return json.loads((self.root / "reports" / role / file).read_text())["sets"]


def held_out(plan):
    """The file behind each held-out set."""
    test = {"test": plan["data"]["development"]} if plan["split"]["test"] else {}
    return {name: f"data/raw/{file}" for name, file in (test | plan["data"]["external"]).items()}


def development_file(plan):
    return f"data/raw/{plan['data']['development']}"
