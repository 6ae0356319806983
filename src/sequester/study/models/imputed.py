"""An equation's predictions in every imputation of its variables."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from sequester.errors import counted, listing
from sequester.plan.plan import Plan
from sequester.study.models.equations import equation_output
from sequester.study.models.output import Output
from sequester.study.sets.sources import missing_codes
from sequester.tables import Table, canonical, column_key, feature, identifiers

_MOST_CODES = 10
"""In a column of so few values, all imputations of a cell may well agree."""
_UNLIKELY = 0.01


def imputed_output(plan: Plan, model: str, imputed: Table, sets: Sequence[Table]) -> Output:
    """Return a prediction for each row of `imputed`, which fills only what the sets lack.

    So a cell that is corrected in a frozen set reaches this model as it reaches the others.
    """
    equation = plan.models[model].equation
    assert equation is not None
    cells, changed, notes = imputed.cells.copy(), set[str](), list[str]()
    ids = identifiers(imputed, plan.data.id, setting="data.id", unique=False)
    for table in sets:
        own_ids = identifiers(table, plan.data.id, setting="data.id", unique=True)
        for column in filter(table.has, equation.columns):
            missing = missing_codes(plan, column)
            known = feature(table, column, setting=model, missing=missing, numeric=False)
            observed = ids.map(known.set_axis(own_ids)).dropna().astype(ids.dtype)
            given = cells.get(column_key(column), pd.Series("", cells.index, ids.dtype))
            if imputed.has(column) and (canonical(given[observed.index]) != observed).any():
                changed.add(column)
            is_gap = ids.map(known.isna().set_axis(own_ids)).eq(True) & given.ne("")
            if given.nunique() > _MOST_CODES and (same := _unvarying(ids[is_gap], given[is_gap])):
                notes.append(
                    f"{model}: for {counted(same, 'missing value')} of {column} in {table.source}, "
                    f"{imputed.source} has one value in every imputation, and it is used. If you "
                    "blanked a cell after imputing, impute that case again."
                )
            cells[column_key(column)] = observed.reindex(cells.index).fillna(given)
    if changed:
        notes.append(
            f"{model}: {imputed.source} differs from values of {listing(sorted(changed))} that "
            "were observed. The observed ones are used, and the imputations may predate them."
        )
    output = equation_output(plan, model, replace(imputed, cells=cells))
    return Output(output.values, [*output.notes, *notes])


def _unvarying(ids: "pd.Series[str]", values: "pd.Series[str]") -> int:
    """Count the cases whose imputations all agree, unless the others show that chance does so.

    >>> ids = pd.Series(list("aaabbb"))
    >>> _unvarying(ids, pd.Series(list("111234"))), _unvarying(ids, pd.Series(list("111223")))
    (1, 0)
    """
    if ids.empty:
        return 0
    repeats = pd.DataFrame({"id": ids, "value": values}).value_counts()
    count = int(ids.value_counts().max())
    others = repeats[repeats < count]
    two_agree = (others * (others - 1)).sum() / max(1, others.sum() * (count - 1))
    is_chance = ids.nunique() * two_agree ** (count - 1) > _UNLIKELY
    return 0 if is_chance else len(repeats) - len(others)
