"""Warnings about what a model learns from."""

import numpy as np

from sequester.errors import counted
from sequester.plan.models import ModelPlan
from sequester.study.models.samples import ModelInput
from sequester.study.sets.leakage.target_leakage import leaking_features
from sequester.study.sets.sources import file_columns, missing_codes
from sequester.study.sets.store import StoredSets
from sequester.tables import column_key


def warnings_of_unknown_training(model: ModelPlan, name: str) -> list[str]:
    """Ask whether a model from elsewhere learned from the development rows that it predicts."""
    if model.is_trained or model.saw_development is not None:
        return []
    return [
        f"The plan does not say whether {name} was trained or tuned on the development rows. If it "
        "was, its validation results are too good, and a threshold fitted there will not hold. "
        f"Set models.{name}.saw_development to true or false."
    ]


def feature_warnings(stored: StoredSets, model: str, samples: list[ModelInput]) -> list[str]:
    """Name features that give the outcome away, and categories that training never saw."""
    plan, (development, *held_out) = stored.plan, samples
    paths = file_columns(plan)
    names = [name for name in development.features.columns if column_key(name) not in paths]
    warnings = leaking_features(
        stored.features("development"),
        names,
        plan.task.leak_classes(stored.development_truth),
        missing={name: missing_codes(plan, name) for name in names},
        cut_into=plan.task.cut_into,
    )
    categories = [name for name in names if development.features[name].dtype != np.float64]
    for name in categories if plan.models[model].preprocess else ():
        seen = development.features[name].dropna().unique()
        for sample in held_out:
            if unseen := int((~sample.features[name].dropna().isin(seen)).sum()):
                warnings.append(
                    f"{name} has a category that the development data lacks in "
                    f"{counted(unseen, 'row')} of {sample.set}. Check that both code it alike."
                )
    return warnings
