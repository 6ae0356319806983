"""Finding entries that pose as a vault's, or as following from them. This needs no vault."""

from collections.abc import Iterator

from sequester.plan.reading import parse_plan
from sequester.schema.entries import PooledBody
from sequester.schema.results import as_open
from sequester.study.evaluation.held_out import pooled_results
from sequester.study.gate.signed import merged, unsigned
from sequester.trail.ledger.entry import Entry, short
from sequester.trail.records.history import History
from sequester.trail.records.order import NOT_OURS
from sequester.trail.records.replay import agreement


def forgeries(history: History, key: str) -> Iterator[str]:
    """Name each freeze, look and result that the vault with this key did not make."""
    yield from unsigned(history.entries, key)
    for look in history.looks:
        yield from merged(look)
    for entry in history.of_kind("pooled"):
        if not _follows_from_cohorts(entry, history):
            yield f"The pooled result {short(entry.id)} is not what its cohorts give. {NOT_OURS}"


def _follows_from_cohorts(pooled: Entry[PooledBody], history: History) -> bool:
    """A developer's pipeline pools the signed results, so the pool is made again here."""
    results = {entry.id: entry.body for entry in history.of_kind("result")}
    sources = {name: results[key] for name, key in pooled.body["cohorts"].items()}
    stated = pooled.body["results"]
    order = stated.get("cohorts", [])
    is_whole = all(
        each["stage"] == "bootstrap_ci" and "results" in each for each in sources.values()
    )
    if not (order and is_whole and sorted(order) == sorted(sources)):
        return False
    plan = parse_plan(history.named(sources[order[0]]["registration"])[0].entry.body["params"])
    cohorts = {name: as_open({"state": "open"}, sources[name]["results"]) for name in order}
    return agreement(stated, pooled_results(plan, cohorts)) != "diverged"
