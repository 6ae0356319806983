"""Runs within each development site, and with each site left out of training."""

import itertools
from dataclasses import asdict

import numpy as np

from sequester.analysis.procedures.ranks import friedman_test
from sequester.analysis.procedures.replicability import replicability
from sequester.analysis.procedures.sites import site_drop
from sequester.analysis.procedures.t_tests import corrected_t_test
from sequester.errors import InputError, listing
from sequester.files import Json
from sequester.metrics.arrays import FloatArray
from sequester.study.benchmark.fits import Fit
from sequester.study.benchmark.runner import LEVEL, Runner
from sequester.study.sets.sources import missing_codes
from sequester.tables import group_labels
from sequester.tables.labels import NO_GROUP
from sequester.trail.records.rows import Mask

_FEWEST_SUBJECTS = 20
_FEWEST_OF_A_CLASS = 4
_FEWEST_FOR_RANKS = 6


def sites(runner: Runner, column: str) -> Json:
    """Score every model twice on each site's test rows: trained there, and trained elsewhere."""
    stored, names = runner.stored, runner.plan.models
    of_row = group_labels(
        stored.features("development"),
        column,
        setting="benchmark.site",
        missing=missing_codes(stored.plan, column),
    )[stored.development_truth.labelled]
    rows = {str(site): of_row == site for site in sorted(set(of_row))}
    skipped = {site: why for site in rows if (why := _why_skipped(runner, site, rows[site]))}
    usable = [site for site in rows if site not in skipped]
    _require_two(column, usable, skipped)

    fits = {site: _site_fits(runner, site, rows[site], of_row != NO_GROUP) for site in usable}
    table = runner.scores([row for site in usable for row in fits[site]], "Sites")
    runs = {}
    for site, scores in zip(usable, np.split(table, len(usable)), strict=True):
        defined = scores[~np.isnan(scores).any(axis=1)]
        if len(defined) < 2:
            skipped[site] = f"Its splits leave {runner.scorer.metric.name} undefined."
        else:
            runs[site] = defined
    _require_two(column, list(runs), skipped)
    _warn(runner, len(runs), skipped)

    home, away = np.hsplit(np.array([scores.mean(axis=0) for scores in runs.values()]), 2)
    drops = site_drop(home, away, higher_is_better=runner.scorer.higher_is_better, level=LEVEL)
    results: Json = {
        "column": column,
        "runs": runner.plan.runs,
        "names": list(runs),
        "n": [int(rows[site].sum()) for site in runs],
        "left_out_sites": skipped,
        "models": {
            name: {"same_site": here.tolist(), "left_out": elsewhere.tolist(), **asdict(drop)}
            for name, here, elsewhere, drop in zip(names, home.T, away.T, drops, strict=True)
        },
    }
    if len(names) > 1:
        ratios = [
            runner.test_to_train(fits[site][0][0].test, fits[site][0][0].train) for site in runs
        ]
        results["friedman"] = _friedman(runner, home)
        results["replicability"] = [
            _replicability(runner, runs, ratios, *pair)
            for pair in itertools.combinations(range(len(names)), 2)
        ]
    return results


def _why_skipped(runner: Runner, site: str, rows: Mask) -> str | None:
    if site == NO_GROUP:
        return "These rows name no site, so they are not trained on either."
    strata = runner.sample.take(np.flatnonzero(rows)).by_subject().strata
    if len(strata) < _FEWEST_SUBJECTS:
        return f"It has fewer than {_FEWEST_SUBJECTS} subjects."
    return runner.stored.plan.task.too_few_to_train(strata, _FEWEST_OF_A_CLASS)


def _require_two(column: str, usable: list[str], skipped: dict[str, str]) -> None:
    if len(usable) < 2:
        reasons = listing([f"{site} ({why})" for site, why in skipped.items()], most=3)
        raise InputError(
            f"benchmark.site is {column!r}, which gives fewer than two usable sites in the "
            f"development data{f'; not usable: {reasons}' if skipped else ''}. Name another "
            "column, or merge small sites."
        )


def _site_fits(runner: Runner, site: str, rows: Mask, has_site: Mask) -> list[list[Fit]]:
    """Return a row per run: every model trained at the site, then every model trained elsewhere."""
    positions, subject = np.flatnonzero(rows), runner.subjects.of_row
    subjects = runner.sample.take(positions).by_subject()
    # A subject who was seen at this site and at another must not train for it.
    elsewhere = has_site & ~np.isin(subject, subject[rows])
    if not elsewhere.any():
        raise InputError(
            f"Every subject has rows at the site {site!r}, so leaving it out leaves nobody to "
            "train on; set benchmark.site to a column that divides the subjects."
        )
    table = []
    for number in range(runner.plan.runs):
        run, test = f"site {site} {number}", np.zeros(len(rows), dtype=bool)
        test[positions] = subjects.share(
            runner.plan.size, draw=runner.draw(run), setting="benchmark.size"
        )
        table.append(
            [
                runner.fit(name, run, test=test, train=train)
                for train in (rows & ~test, elsewhere)
                for name in runner.plan.models
            ]
        )
    return table


def _friedman(runner: Runner, same_site: FloatArray) -> Json:
    """Rank on same-site scores, which share no case between sites, as the test assumes."""
    names = runner.plan.models
    test = friedman_test(same_site, higher_is_better=runner.scorer.higher_is_better, level=LEVEL)
    return asdict(test) | {
        "mean_ranks": dict(zip(names, test.mean_ranks, strict=True)),
        "different": [[names[better], names[worse]] for better, worse in test.different],
    }


def _replicability(
    runner: Runner, runs: dict[str, FloatArray], ratios: list[float], a: int, b: int
) -> Json:
    higher, lower = (a, b) if runner.scorer.higher_is_better else (b, a)
    p_values = [
        corrected_t_test(scores[:, higher], scores[:, lower], test_to_train=ratio).p_greater
        for scores, ratio in zip(runs.values(), ratios, strict=True)
    ]
    result = replicability(np.nan_to_num(p_values, nan=1), level=LEVEL)
    return {
        "model": runner.plan.models[a],
        "against": runner.plan.models[b],
        "p": p_values,
        "count": result.count,
        "sites": [list(runs)[position] for position in result.named],
    }


def _warn(runner: Runner, count: int, skipped: dict[str, str]) -> None:
    if skipped:
        runner.warn("sites_skipped", f"These sites could not be scored: {listing(skipped)}.")
    if count < _FEWEST_FOR_RANKS:
        runner.warn(
            "few_sites",
            f"With {count} sites the mean drop is rough and the rank test has little power, so "
            "finding no difference says little.",
        )
