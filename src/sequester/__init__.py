"""Sequester: evaluate a model on data that stays frozen, and record every look at it.

The names in `__all__` are public. They load on first use, so that a command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from sequester.errors import InputError, RefusedError, SequesterError

if TYPE_CHECKING:
    from sequester.analysis.planning.riley import size_for_validation
    from sequester.analysis.planning.sizes import (
        accuracy_spread,
        runs_needed,
        size_for_goal,
        size_for_width,
    )
    from sequester.analysis.procedures.budget import search_curve
    from sequester.analysis.procedures.leaderboard import leaderboard_noise
    from sequester.analysis.procedures.learning import learning_curve
    from sequester.analysis.procedures.outperforming import probability_of_outperforming
    from sequester.analysis.procedures.ranks import friedman_test
    from sequester.analysis.procedures.replicability import replicability
    from sequester.analysis.procedures.sites import site_drop
    from sequester.analysis.procedures.sweep import choose_strongest
    from sequester.analysis.procedures.t_tests import corrected_t_test, five_by_two_test
    from sequester.analysis.procedures.variance import variance_by_source
    from sequester.library.evaluation import (
        compare,
        evaluate,
        evaluate_multiclass,
        evaluate_ordinal,
        evaluate_regression,
    )
    from sequester.library.imaging import (
        evaluate_detection,
        evaluate_per_case,
        evaluate_segmentation,
    )
    from sequester.library.multilabel import evaluate_multilabel
    from sequester.library.results import Comparison, Estimate, Evaluation
    from sequester.library.survival import evaluate_survival
    from sequester.outcomes.cause_specific import CauseSpecificCox

__version__ = "0.2.0"

__all__ = [
    "CauseSpecificCox",
    "Comparison",
    "Estimate",
    "Evaluation",
    "InputError",
    "RefusedError",
    "SequesterError",
    "accuracy_spread",
    "choose_strongest",
    "compare",
    "corrected_t_test",
    "evaluate",
    "evaluate_detection",
    "evaluate_multiclass",
    "evaluate_multilabel",
    "evaluate_ordinal",
    "evaluate_per_case",
    "evaluate_regression",
    "evaluate_segmentation",
    "evaluate_survival",
    "five_by_two_test",
    "friedman_test",
    "leaderboard_noise",
    "learning_curve",
    "probability_of_outperforming",
    "replicability",
    "runs_needed",
    "search_curve",
    "site_drop",
    "size_for_goal",
    "size_for_validation",
    "size_for_width",
    "variance_by_source",
]

_HOMES = {
    "analysis.planning.riley": ("size_for_validation",),
    "analysis.planning.sizes": (
        "accuracy_spread",
        "runs_needed",
        "size_for_goal",
        "size_for_width",
    ),
    "analysis.procedures.budget": ("search_curve",),
    "analysis.procedures.leaderboard": ("leaderboard_noise",),
    "analysis.procedures.learning": ("learning_curve",),
    "analysis.procedures.outperforming": ("probability_of_outperforming",),
    "analysis.procedures.ranks": ("friedman_test",),
    "analysis.procedures.replicability": ("replicability",),
    "analysis.procedures.sites": ("site_drop",),
    "analysis.procedures.sweep": ("choose_strongest",),
    "analysis.procedures.t_tests": ("corrected_t_test", "five_by_two_test"),
    "analysis.procedures.variance": ("variance_by_source",),
    "library.evaluation": (
        "compare",
        "evaluate",
        "evaluate_multiclass",
        "evaluate_ordinal",
        "evaluate_regression",
    ),
    "library.imaging": ("evaluate_detection", "evaluate_per_case", "evaluate_segmentation"),
    "library.multilabel": ("evaluate_multilabel",),
    "library.results": ("Comparison", "Estimate", "Evaluation"),
    "library.survival": ("evaluate_survival",),
    "outcomes.cause_specific": ("CauseSpecificCox",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sequester.{module}"), name)
    raise AttributeError(f"module 'sequester' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
