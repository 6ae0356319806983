"""The reasons and warnings that stand under a table."""

from collections.abc import Iterable, Mapping
from typing import Any

from sequester.errors import listing


def gathered(remarks: Iterable[tuple[str, str | None]]) -> list[str]:
    """Give each sentence once, after the names of all that it is about.

    >>> gathered([("a", "Too few."), ("b", None), ("c", "Too few.")])
    ['a, c: Too few.']
    """
    subjects: dict[str, dict[str, None]] = {}
    for subject, sentence in remarks:
        if sentence:
            subjects.setdefault(sentence, {})[subject] = None
    return [f"{listing(names, most=8)}: {sentence}" for sentence, names in subjects.items()]


def caveats(entries: Iterable[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """Gather why entries are undefined, and what they warn of."""
    return gathered(
        (subject, entry.get(key)) for subject, entry in entries for key in ("reason", "warning")
    )


def metric_caveats(entries: Iterable[tuple[str, str, Mapping[str, Any]]]) -> list[str]:
    """Gather the same for a table of places by metrics, naming each place once.

    >>> metric_caveats([("test", "AUC", {"reason": "Few."}), ("test", "PPV", {"reason": "Few."})])
    ['test (AUC, PPV): Few.']
    """
    labels: dict[tuple[str, str | None], dict[str, None]] = {}
    for place, label, entry in entries:
        for key in ("reason", "warning"):
            labels.setdefault((place, entry.get(key)), {})[label] = None
    return gathered(
        (f"{place} ({', '.join(names)})", sentence) for (place, sentence), names in labels.items()
    )


def warnings_of(results: Mapping[str, Any]) -> list[str]:
    """List stored warnings, each with the code under which the manual explains it."""
    return [f"{each['message']} [{each['code']}]" for each in results.get("warnings", ())]
