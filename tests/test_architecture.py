"""Rules of the layout that an import contract cannot state."""

import ast
import json
import re
from collections import Counter
from pathlib import Path

import pytest

import sequester
from sequester.outcomes import READERS
from sequester.report.layouts import LAYOUTS
from sequester.schema.results import LEADING_METRICS
from sequester.schema.validation import results_schema
from sequester.tasks import TASK_NAMES, find_metric, get_task
from support.studies import PROJECT

SOURCE = Path(sequester.__file__).parent
MODULES = {
    path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text())
    for path in SOURCE.rglob("*.py")
}
# These hold what is particular to a task. The library has a function for each.
HOMES_OF_TASKS = ("tasks/", "outcomes/", "report/layouts/", "metrics/", "library/")
# A curve has the field "survival", a feature's kind may be "binary", and the domain classifier
# poses a binary problem of its own.
NOT_THE_TASK = {
    "images/box_tables.py": {"segmentation"},  # a field of COCO's annotations
    "report/one_result/counts.py": {"detection"},  # a thing that is counted
    "report/figures/curves.py": {"survival"},
    "analysis/columns.py": {"binary"},
    "analysis/generalisation/description.py": {"binary"},
    "analysis/generalisation/moments.py": {"binary"},
    "analysis/generalisation/shift.py": {"binary"},
    "analysis/generalisation/domain_classifier.py": {"sequester.tasks.binary.truth"},
}


def mentions_of_tasks(tree):
    """Every task's name that stands as a value, and every import from a task's own module."""
    own_module = re.compile(
        rf"sequester\.(tasks|outcomes|metrics|report\.layouts)\.({'|'.join(TASK_NAMES)})\b"
    )
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and node.value in TASK_NAMES:
            found.add(node.value)
        elif isinstance(node, ast.ImportFrom):
            if own_module.match(node.module):
                found.add(node.module)
            else:
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                found.update(filter(own_module.match, names))
    return found


@pytest.mark.parametrize(
    "code",
    [
        'x = plan.outcome.task == "survival"',
        'x = {"binary": 1}[task]',
        "from sequester.tasks.survival.truth import Survival",
        "from sequester.metrics import multiclass",
    ],
)
def test_a_branch_on_a_task_is_recognised(code):
    assert mentions_of_tasks(ast.parse(code))


def test_only_the_homes_of_tasks_branch_on_one():
    found = {
        name: mentions_of_tasks(tree) - NOT_THE_TASK.get(name, set())
        for name, tree in MODULES.items()
        if not name.startswith(HOMES_OF_TASKS)
    }
    assert {name: mentions for name, mentions in found.items() if mentions} == {}


def test_no_template_branches_on_a_task():
    templates = [*SOURCE.glob("report/templates/*"), *SOURCE.glob("scaffold/*.jinja")]
    quoted = re.compile(f"[\"']({'|'.join(TASK_NAMES)})[\"']")
    assert [path.name for path in templates if quoted.search(path.read_text())] == []


def test_the_registries_agree():
    packages = {path.parent.name for path in SOURCE.glob("tasks/*/task.py")}
    assert set(TASK_NAMES) == packages == set(READERS)
    assert set(LAYOUTS) == {name for name in TASK_NAMES if get_task(name).in_studies}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_task_and_its_layout_name_only_its_own_metrics(name):
    task, layout = get_task(name), LAYOUTS[name]
    named = (
        *task.headline,
        *task.level_metrics,
        *task.more_reweighted,
        *layout.subgroup_metrics,
        *layout.gap_metrics,
    )
    assert task.name == name and set(named) <= set(task.metrics)
    assert next(filter(task.metrics.__contains__, LEADING_METRICS)) == task.headline[0]
    assert all(find_metric(key).format == metric.format for key, metric in task.metrics.items())


def uses_of_labels(tree):
    """Each use of the raw tables' folder, the stored labels' folder, or a reader of outcomes."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            owner = ast.unparse(node.value)
            if node.attr in ("raw", "labels") and owner.endswith(("study", "audited")):
                yield node.attr
            elif node.attr in ("read", "read_all", "find_classes") and "reader" in owner.lower():
                yield "parses"


def test_only_study_labels_opens_held_out_outcomes():
    found = {
        name: set(uses)
        for name, tree in MODULES.items()
        if not name.startswith(("study/labels/", "outcomes/"))
        and (uses := list(uses_of_labels(tree)))
    }
    assert found == {
        "study/sets/store.py": {"labels", "parses"},  # those of the development data
        "study/benchmark/fits.py": {"labels"},  # the digest of the same
        "study/models/named_paths.py": {"raw", "labels"},  # compares paths, and opens none
        "study/models/samples.py": {"raw"},  # the paths of images
        "study/models/supplied.py": {"raw"},  # the paths of predicted masks
        "custody/freezing.py": {"raw"},  # hands the folder to DVC
        "custody/running.py": {"raw", "labels"},  # copies the development data for a model
        "custody/workspace.py": {"labels"},  # keeps the development labels, and no others
        "scaffold/outcome.py": {"parses"},  # the user's own tables, before there is a study
        "score/scoring.py": {"parses"},  # a loose table, which the guard checks
    }
    for name in ("study/sets/store.py", "study/benchmark/fits.py"):
        assert set(re.findall(r"study\.labels / (\S+?)[]) ]", (SOURCE / name).read_text())) == {
            '"development"'
        }


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_published_schema_is_that_of_the_types():
    published = json.loads((PROJECT / "docs/results.schema.json").read_text())
    assert published.keys() == results_schema().keys()
    for name, shape in results_schema()["$defs"].items():
        for key in ("properties", "required"):
            assert set(published["$defs"][name].get(key, ())) == set(shape.get(key, ())), (
                "run `make schema`"
            )
