"""The plan as dotted keys, which is how the ledger pins it and how messages name a change."""

import json

from sequester.files import Json
from sequester.plan.base import Section


def flat_keys(plan: Section, *, defaults: bool = False) -> Json:
    """Return each key that differs from its default, or with `defaults` every key.

    Leaving defaults out lets a later version add keys without sealing any registered set.
    """
    text = plan.model_dump_json(by_alias=True, exclude_defaults=not defaults)
    return _flatten(json.loads(text), "")


def _flatten(mapping: Json, prefix: str) -> Json:
    flat: Json = {}
    for key, value in mapping.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {str(position): item for position, item in enumerate(value, start=1)}
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def under(keys: Json, *sections: str) -> Json:
    """Keep the keys at or below the named ones.

    >>> under({"split.seed": 1, "split.test.size": 0.3, "split.tests": 2}, "split.test")
    {'split.test.size': 0.3}
    """
    prefixes = tuple(f"{section}." for section in sections)
    return {key: value for key, value in keys.items() if f"{key}.".startswith(prefixes)}
