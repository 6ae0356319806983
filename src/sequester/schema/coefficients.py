"""A fitted linear model as an equation in the features' own units."""

from typing import Literal, NotRequired, final

from typing_extensions import TypedDict

Link = Literal["identity", "logit", "log", "softmax", "cox"]


@final
class NumberTerm(TypedDict):
    """A feature's slope in each linear predictor, and the value that stands in if it is missing."""

    feature: str
    slopes: list[float]
    fill: float | None


@final
class CategoryTerm(TypedDict):
    """What each level adds to each linear predictor. A missing value counts as the reference."""

    feature: str
    reference: str
    levels: dict[str, list[float]]
    unseen: list[float]
    """For a level that the training rows lacked."""


class LinearEquation(TypedDict):
    """One linear predictor, or under `softmax` one for each of the `classes`."""

    link: Link
    intercepts: list[float]
    terms: list[NumberTerm | CategoryTerm]
    classes: NotRequired[list[str]]
    baseline_survival: NotRequired[float]
    """Under `cox`: the share with no event by the horizon, where the linear predictor is 0."""
