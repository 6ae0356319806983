"""Naming the places at which stored JSON is not what it should be."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sequester.trail.records.replay import agreement

_ABSENT = object()
_MOST_SHOWN = 3
_LONGEST_VALUE, _LEAD = 40, 10


@dataclass(frozen=True)
class Difference:
    """One value that differs, by its dotted path."""

    path: str
    stored: Any
    expected: Any


def is_equal(stored: Any, expected: Any) -> bool:
    """Ask for the same value."""
    return bool(stored == expected)


def is_reproduced(stored: Any, expected: Any) -> bool:
    """Allow what a replay may: other last digits, other words, and values new to the library."""
    if stored is _ABSENT:
        return True
    return agreement(stored, None if expected is _ABSENT else expected) != "diverged"


def is_same_where_shared(stored: Any, expected: Any) -> bool:
    """Ask that every expected number is stored, and let anything else stand beside them."""
    if expected is _ABSENT:
        return True
    return agreement(expected, None if stored is _ABSENT else stored) != "diverged"


def differences(
    stored: Any, expected: Any, agree: Callable[[Any, Any], bool] = is_equal, path: str = ""
) -> Iterator[Difference]:
    """Yield the innermost values that do not agree.

    >>> list(differences({"auc": [0.9, 1], "n": 5}, {"auc": [0.8, 1], "n": 5}))
    [Difference(path='auc.0', stored=0.9, expected=0.8)]
    """
    if agree is not is_equal and path.endswith(".warnings"):
        return
    if isinstance(stored, list) and isinstance(expected, list) and len(stored) == len(expected):
        stored, expected = dict(enumerate(stored)), dict(enumerate(expected))
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in expected | stored:
            inner = f"{path}.{key}" if path else str(key)
            yield from differences(
                stored.get(key, _ABSENT), expected.get(key, _ABSENT), agree, inner
            )
    elif not agree(stored, expected):
        yield Difference(path, stored, expected)


def mismatches(
    file: str,
    stored: Any,
    expected: Any,
    *,
    source: str,
    advice: str,
    agree: Callable[[Any, Any], bool] = is_equal,
) -> list[str]:
    """Return one problem if a file's content departs from what `source` gives, or else none."""
    found = list(differences(stored, expected, agree))
    if not found:
        return []
    places = [_worded(each) for each in found[:_MOST_SHOWN]]
    if len(found) > _MOST_SHOWN:
        places.append(f"and {len(found) - _MOST_SHOWN:,} more")
    return [f"{file} differs from {source}: {'; '.join(places)}. {advice}"]


def _worded(difference: Difference) -> str:
    """Quote both values, and of long ones the part where they begin to differ.

    >>> _worded(Difference("note", "a" * 50 + " met", "a" * 50 + " missed"))
    'note is ...aaaaaaaa met", and should be ...aaaaaaaa missed"'
    """
    texts = [
        "absent" if value is _ABSENT else json.dumps(value, ensure_ascii=False)
        for value in (difference.stored, difference.expected)
    ]
    alike = sum(takewhile(bool, map(str.__eq__, *texts)))
    if alike > _LONGEST_VALUE - _LEAD:
        texts = [f"...{text[alike - _LEAD :]}" for text in texts]
    stored, expected = (
        text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..." for text in texts
    )
    return f"{difference.path or 'its content'} is {stored}, and should be {expected}"
