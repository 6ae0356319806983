"""Reading YAML 1.2 with the library that DVC uses, so that both see the same values."""

from collections.abc import Iterator
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sequester.errors import InputError
from sequester.limits import MAX_PLAN_BYTES, MAX_PLAN_VALUES

# Besides its own errors, the library lets these out for a bad tag, key or %YAML line.
_UNREADABLE = (YAMLError, AssertionError, LookupError, RecursionError, TypeError, ValueError)


def read_plan_text(path: Path) -> str:
    """Return the text of a plan."""
    try:
        if path.stat().st_size > MAX_PLAN_BYTES:
            raise InputError(
                f"{path.name} is larger than {MAX_PLAN_BYTES:,} bytes; move data to data/raw."
            )
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"There is no {path.name} here; run this in a study's folder.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8.") from None


def load_yaml(text: str, *, source: str) -> Any:
    """Parse one document. Refuse repeated keys, unquoted dates and aliases that expand too far.

    >>> load_yaml("[1e-3, no, on, 010]", source="example")
    [0.001, 'no', 'on', 10]
    """
    return deepcopy(_parsed(text, source))


@lru_cache(maxsize=32)  # The parser is slow, and a ledger holds the same plan many times.
def _parsed(text: str, source: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        for node in _expanded(root):
            _check(node)
        return yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}.") from None
    except _UNREADABLE as error:
        raise InputError(f"{source} is not readable YAML: {error}") from None


def _expanded(root: Node) -> Iterator[Node]:
    """Yield the nodes in order, and an alias's nodes each time that it is used."""
    waiting, visited = [root], 0
    while waiting:
        node = waiting.pop()
        visited += 1
        if visited + len(waiting) > MAX_PLAN_VALUES:
            _fail(root, f"it holds more than {MAX_PLAN_VALUES:,} values; move data to data/raw")
        yield node
        if isinstance(node, SequenceNode):
            waiting.extend(reversed(node.value))
        elif isinstance(node, MappingNode):
            waiting.extend(reversed([part for pair in node.value for part in pair]))


def _check(node: Node) -> None:
    if node.tag == "tag:yaml.org,2002:timestamp":
        _fail(node, f'DVC cannot store an unquoted date; write "{node.value}"')
    if isinstance(node, ScalarNode) and any("\ud800" <= each <= "\udfff" for each in node.value):
        _fail(node, "an escape such as \\ud83d is half of a character; type the character itself")
    if isinstance(node, MappingNode):
        # The library's own check passes over a mapping that has a merge key.
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, ScalarNode)):
            if key.value in seen:
                _fail(key, f"the key {key.value!r} appears twice; keep one")
            seen.add(key.value)


def _fail(node: Node, problem: str) -> NoReturn:
    raise MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
