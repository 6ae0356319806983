"""Checking the numbers and the verdict of a report that another version worded."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sequester.files import Json

_NUMBER = r"(?<![\w.])[-\u2212+]?\d[\d,]*(?:\.\d+)?(?![\w]|\.\d)"
_FACT = re.compile(rf"{_NUMBER}|\b(?:not met|met|pre-specified|amended|post hoc)\b", re.IGNORECASE)
_INTERVAL = re.compile(rf"({_NUMBER})(?:%| points)? \(({_NUMBER}) to ({_NUMBER})\)")
_VERDICT = re.compile(r"The primary goal was (not met|met)( only post hoc)?")
_UNSEEN = re.compile(r"<(style|script)\b.*?</\1>|<tr class=\"axis\".*?</tr>", re.DOTALL)
_MOST_SHOWN = 3


def contradictions(texts: dict[str, str], summary: Json, fresh: dict[str, str]) -> list[str]:
    """Return what each stored text says against the results, or against a fresh rendering."""
    problems, intervals = [], list(_intervals(summary))
    for name, text in texts.items():
        ours, theirs = _lines(name, fresh[name]), _lines(name, text)
        wrong = [
            *_wrong_verdicts(theirs, summary),
            *_wrong_intervals(theirs, ours, intervals),
            *_other_facts(theirs, ours),
        ]
        problems += [
            f"reports/{name} has {quote!r}, which the results and the ledger do not give. It was "
            "edited, or is out of date: run `dvc repro -f -s report`, which opens no set."
            for quote in list(dict.fromkeys(wrong))[:_MOST_SHOWN]
        ]
    return problems


def _lines(name: str, text: str) -> list[str]:
    if name.endswith(".html"):
        text = re.sub(r"</(?:tr|p|li|dd|h\d|figcaption|text)>", "\0", _UNSEEN.sub("", text))
        text = re.sub(r"<(?:tr|table)\b[^>]*>", "|", text.replace("\n", " "))
        text = html.unescape(re.sub(r"<[^>]*>", " ", text)).replace("\0", "\n")
    return [" ".join(line.split()) for line in text.split("\n") if line.strip()]


def _wrong_verdicts(lines: list[str], summary: Json) -> Iterator[str]:
    primary = next((goal for goal in summary["goals"] if goal["weight"] == "primary"), None)
    is_met = primary is not None and primary["outcome"] == "met"
    for found in _VERDICT.finditer("\n".join(lines)):
        says_met, says_post_hoc = found[1] == "met", found[2] is not None
        if says_met != is_met or (primary and is_met and says_post_hoc != primary["post_hoc"]):
            yield found[0]


def _intervals(value: Any) -> Iterator[tuple[float, float, float]]:
    """Yield every estimate with its limits, as it is and turned round, and as a percentage."""
    if isinstance(value, dict):
        triple = [value.get(key) for key in ("estimate", "low", "high")]
        if all(isinstance(each, int | float) for each in triple):
            estimate, low, high = (value[key] for key in ("estimate", "low", "high"))
            for scale in (1, 100):
                yield scale * estimate, scale * low, scale * high
                yield -scale * estimate, -scale * high, -scale * low
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _intervals(inner)


def _wrong_intervals(
    theirs: list[str], ours: list[str], intervals: list[tuple[float, float, float]]
) -> Iterator[str]:
    shown = set(_INTERVAL.findall("\n".join(ours)))
    for found in _INTERVAL.finditer("\n".join(theirs)):
        if found.groups() not in shown and not any(
            all(map(_rounds_to, interval, found.groups())) for interval in intervals
        ):
            yield found[0]


def _rounds_to(value: float, text: str) -> bool:
    """A report may round towards a goal's bound, so a whole last digit is allowed."""
    unit = 10.0 ** -len(text.partition(".")[2])
    return abs(value - float(text.replace(",", "").replace("\u2212", "-"))) < unit


def _other_facts(theirs: list[str], ours: list[str]) -> Iterator[str]:
    """Yield each line that is worded as one of ours, and has other numbers or verdicts."""
    known: dict[tuple[str, str], set[str]] = defaultdict(set)
    for wording, line in _by_wording(ours):
        known[wording].add(line)
    for wording, line in _by_wording(theirs):
        if wording in known and line not in known[wording]:
            yield line[:200]


def _by_wording(lines: list[str]) -> Iterator[tuple[tuple[str, str], str]]:
    """Pair each line with its words alone and, in a table, with those of the table's head."""
    head = ""
    for line in lines:
        words = _FACT.sub("#", line)
        is_first_row = not head or line.startswith("| |")
        head = "" if not line.startswith("|") else words if is_first_row else head
        yield (head, words), line
