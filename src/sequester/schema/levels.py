"""The confidence level of a planned update, which the plan applies and the ledger checks."""


def update_level(level: float, count: int) -> float:
    """Divide the error rate over the planned updates.

    >>> update_level(0.95, 2)
    0.975
    """
    return round(1 - (1 - level) / count, 12)
