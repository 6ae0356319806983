"""What goes into a model's predictions, as digests: its files and its keys in the plan."""

from pathlib import Path

from sequester.errors import InputError
from sequester.outcomes.reader import NO_FILE
from sequester.plan.base import is_inner_path
from sequester.plan.flat import flat_keys, under
from sequester.study.models.score_copies import refuse_stale_copies
from sequester.study.models.used_files import user_files
from sequester.study.sets.case_files import CaseFiles
from sequester.study.sets.outcomes import missing_prediction_codes, reader_of
from sequester.study.sets.sources import opener_for, path_in
from sequester.study.sets.store import StoredSets
from sequester.study.study import Study
from sequester.trail.digests import digest_of, file_digest


def table_digests(study: Study, name: str) -> list[str | None]:
    """Digest a model's tables of predictions and their masks, as far as they are present."""
    paths = [study.user_models / table for table in study.plan.models[name].tables]
    digests = [file_digest(path) if path.is_file() else None for path in paths]
    return [*digests, *map(CaseFiles(study.file_cache).digest, predicted_files(study, name))]


def predicted_files(study: Study, name: str) -> list[Path]:
    """Return the files that a model's tables of predictions name."""
    plan, files = study.plan, []
    for file in plan.models[name].tables if reader_of(plan).names_files else ():
        if (path := study.user_models / file).is_file():
            key = f"models.{name}"
            table = opener_for(path, plan.data, name=file, key=f"{key}.predictions").table(path)
            cells = table.column(plan.models[name].mask_column, setting=f"{key}.predicted")
            for cell in (cell for cell in cells if cell and not is_inner_path(cell)):
                raise InputError(
                    f"models/{file} names the mask {cell!r}. Put the masks in that table's folder "
                    "or below it, and give each path from there."
                )
            files += [path_in(path.parent, cell) for cell in cells if cell not in NO_FILE]
    return files


def input_digest(study: Study, name: str) -> str:
    """Digest all that a model's predictions depend on, but for the sets.

    Predictions are made, or taken as current, only through this, so it refuses those that have two
    sources which disagree.
    """
    if study.plan.models[name].tables:
        refuse_stale_copies(StoredSets(study), name)
    codes = [f"data.missing.{column}" for column in missing_prediction_codes(study.plan, name)]
    return digest_of(
        {
            "plan": under(flat_keys(study.plan), f"models.{name}", "outcome", "split", *codes),
            "files": user_files(study, name),
            "tables": table_digests(study, name),
        }
    )
