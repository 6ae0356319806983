"""The net benefit of treating everyone, without which a model's own says little."""

from sequester.report.numbers import Scale
from sequester.report.view import SetView


def of_treating_all(each: SetView) -> float | None:
    """Return it at the set's threshold, wherever the model's net benefit has a value."""
    if each.metric("net_benefit").get("estimate") is None or "threshold" not in each.results:
        return None
    counts, threshold = each.results["counts"], each.results["threshold"]
    risk = each.prevalence
    if "events_by_horizon" in counts:  # Under censoring, only the decision curve holds the risk.
        if not (points := each.curves.get("decision")):
            return None
        risk = points[0]["threshold"] + points[0]["treat_all"] * (1 - points[0]["threshold"])
    return (risk - threshold) / (1 - threshold)


def beside_net_benefit(each: SetView) -> str:
    """Say what the two strategies that need no model give, or nothing if that is unknown."""
    if (treat_all := of_treating_all(each)) is None:
        return ""
    return f"Treating all gives {Scale('net_benefit').value(treat_all)}, and treating none 0."
