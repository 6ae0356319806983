"""docs/plan.md against the plan's schema."""

import re

import yaml

from sequester.plan.plan import Plan
from support.newcomers import blocks
from support.studies import PROJECT, SMALL_PLAN

SCHEMA = Plan.model_json_schema()
# Keys under these repeat keys that have rows of their own.
REPEATS = ("data.read_by_file.", "evaluation.goals.all.", "evaluation.updates.goals.")


def keys(node, path=""):
    """Yield each dotted key with its schema."""
    node = SCHEMA["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    for branch in [*node.get("anyOf", ()), *node.get("oneOf", ()), node.get("items")]:
        yield from keys(branch, path) if isinstance(branch, dict) else ()
    if isinstance(node.get("additionalProperties"), dict):
        yield from keys(node["additionalProperties"], f"{path}NAME.")
    for name, child in node.get("properties", {}).items():
        yield path + name, child
        yield from keys(child, f"{path}{name}.")


def rows():
    text = (PROJECT / "docs/plan.md").read_text()
    return dict(re.findall(r"^\| `([\w.]+)` \| (.*?) \|", text, re.MULTILINE))


def test_every_key_has_a_row_and_every_row_a_key():
    known = {key for key, _ in keys(SCHEMA) if not key.startswith(REPEATS)}
    leaves = {key for key in known if not any(other.startswith(f"{key}.") for other in known)}
    assert leaves - rows().keys() == set()
    assert rows().keys() - known == set()


def test_the_stated_defaults_are_the_plan_s():
    schemas = dict(keys(SCHEMA))
    for key, stated in rows().items():
        if schemas[key].get("default") is not None:
            assert yaml.safe_load(stated.strip("`")) == schemas[key]["default"], key
        else:
            assert not stated.startswith("`"), key


def test_the_examples_are_valid():
    plan = dict(SMALL_PLAN)
    for heading in ("Models", "Goals"):
        plan |= yaml.safe_load(blocks("plan.md", heading, "yaml")[0])
    assert len(Plan.model_validate(plan).evaluation.criteria) == 4
