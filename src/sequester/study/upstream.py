"""What the models take from the repository around the study, as DVC sees it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sequester.errors import InputError, listing
from sequester.plan.plan import Plan
from sequester.study.models.named_paths import overlap
from sequester.study.study import Study
from sequester.study.tracking import dvc_index, ignored_files

RUN_MODELS = ("train_predict", "benchmark")
"""The stages that run the models. The others see a change through their outputs."""


def dependencies(plan: Plan) -> list[str]:
    """Return all that the models list under `depends_on`."""
    return sorted({path for model in plan.models.values() for path in model.depends_on})


def check_dependencies(study: Study) -> dict[str, list[str]]:
    """Refuse a dependency that DVC does not watch, and return each model's warnings."""
    # A stage's output in models/ is among the files that git ignores.
    files = {name: ignored_files(study, [name]) for name in study.plan.models}
    if not (dependencies(study.plan) or any(files.values())):
        return {}
    with dvc_index(study.root) as index:
        _refuse_unwatched(study, index)
        return {name: list(_warnings(study, name, files[name], index)) for name in files}


def _refuse_unwatched(study: Study, index: Any) -> None:
    paths = {listed: _absolute(study, listed) for listed in dependencies(study.plan)}
    project = Path(index.repo.root_dir)
    for listed in (listed for listed, path in paths.items() if project not in path.parents):
        raise InputError(
            f"depends_on lists {listed}, which is outside the DVC project {project}, so no clone "
            "would have it. Move it in, or bring it in with `dvc import-url`."
        )
    for stage in index.stages:
        lacking = [listed for listed, path in paths.items() if path not in _inputs(stage)]
        if lacking and _is_own(study, stage) and stage.name in RUN_MODELS:
            raise InputError(
                f"dvc.yaml lacks {listing(lacking)} among the deps of {stage.name}, so a change "
                "would rerun nothing. Run `sequester upgrade`, which adds what depends_on lists, "
                "and then `dvc repro`."
            )


def _warnings(study: Study, name: str, files: list[Path], index: Any) -> Iterator[str]:
    """Follow the stages upstream of a model's files, and name those that read held-out outcomes."""
    from sequester.study.labels.questions import holds_held_out_outcomes
    from sequester.study.labels.stage import DEVELOPMENT_TABLE

    wanted = [_absolute(study, listed) for listed in study.plan.models[name].depends_on]
    read = dict.fromkeys(wanted, f"models.{name}.depends_on lists")
    wanted += files
    stages = [each for each in index.stages if each.cmd and not _is_own(study, each)]
    while makers := [stage for stage in stages if _makes(stage, wanted)]:
        stages = [stage for stage in stages if stage not in makers]
        wanted = [path for stage in makers for path in _inputs(stage)]
        for stage in makers:
            read |= dict.fromkeys(_inputs(stage), f"its stage {stage.name} reads")
    for path, reader in read.items():
        if holds_held_out_outcomes(study, path):
            shown = Path(os.path.relpath(path, study.root)).as_posix()
            yield (
                f"{name} may have learned from held-out cases: {reader} {shown}, which holds their "
                f"outcomes. Train on data/labels/development/{DEVELOPMENT_TABLE} instead."
            )


def _is_own(study: Study, stage: Any) -> bool:
    scripts = [path for path in _inputs(stage) if path.parent == study.root / "stages"]
    return any(path.stem == stage.name.partition("@")[0] for path in scripts if stage.cmd)


def _inputs(stage: Any) -> list[Path]:
    return [Path(dep.fs_path) for dep in stage.deps if dep.protocol == "local"]


def _makes(stage: Any, paths: list[Path]) -> bool:
    outputs = [Path(out.fs_path) for out in stage.outs]
    return any(overlap(output, path) for output in outputs for path in paths)


def _absolute(study: Study, listed: str) -> Path:
    return Path(os.path.normpath(study.root / listed))
