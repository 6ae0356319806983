"""Reading YAML with version 1.2's scalars, as DVC does.

Plain PyYAML follows version 1.1, and would disagree with DVC on `1e-3`, `no`, `on` and `010`.
"""

import re
from collections.abc import Hashable
from typing import Any, NoReturn

import yaml

from sequester.errors import InputError
from sequester.limits import MAX_PLAN_VALUES

_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?([0-9][0-9_]*|0b[01_]+|0o[0-7_]+|0x[0-9a-fA-F_]+)",
    "float": r"[-+]?([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "timestamp": r"[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ] *[0-9]{1,2}:[0-9]{2}:[0-9]{2}.*)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    _fail(key, f"the key {key.value!r} appears twice; keep one")
                seen.add(key.value)
        return super().construct_mapping(node, deep=deep)


def _fail(node: yaml.Node, problem: str) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _integer(_: yaml.SafeLoader, node: yaml.Node) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 10 if digits.lstrip("+-").isdigit() else 0)


def _refuse_date(_: yaml.SafeLoader, node: yaml.Node) -> NoReturn:
    _fail(node, f'DVC cannot store an unquoted date; write "{node.value}"')


_Loader.yaml_implicit_resolvers = {}
for _kind, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _refuse_date)


def load_yaml(text: str, *, source: str) -> Any:
    """Parse one document, and refuse one whose aliases expand past the limit.

    >>> load_yaml("[1e-3, no, on, 010]", source="example")
    [0.001, 'no', 'on', 10]
    """
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        if node is None:
            return None
        _check_size(node)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source} is not readable YAML: {error}") from None


def _check_size(root: yaml.Node) -> None:
    waiting, visited = [root], 0
    while waiting:
        node = waiting.pop()
        visited += 1
        if visited + len(waiting) > MAX_PLAN_VALUES:
            _fail(root, f"it holds more than {MAX_PLAN_VALUES:,} values; move data to data/raw")
        if isinstance(node, yaml.SequenceNode):
            waiting.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            waiting.extend(part for pair in node.value for part in pair)
