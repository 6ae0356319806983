"""The smallest groups that a result may describe. Smaller ones would all but show a case."""

FEWEST_IN_LEVEL = 5
"""For a level of a feature, a confounder or a subgroup column."""
FEWEST_VALUES = 10
"""For a mean, a quartile or a rate."""
