"""Lists the public surface, one item per line. Run this file to print it."""

import dataclasses
import inspect
import typing

import typer.main

import sequester
import sequester.report
import sequester.study
from sequester.cli.main import app
from sequester.intervals.methods import INTERVAL_METHODS
from sequester.plan.plan import Plan
from sequester.tasks import TASK_NAMES, get_task


def public_surface():
    return sorted({*_library(), *_commands(), *_plan_keys(), *_names()})


def _library():
    for module in (sequester, sequester.study):
        for name in module.__all__:
            yield from _object(f"{module.__name__}.{name}", getattr(module, name))
    yield from _object("sequester.report.write_report", sequester.report.write_report)


def _object(name, value):
    yield f"python {name}"
    if inspect.isclass(value):
        yield from _members(name, value)
        return
    for position, parameter in enumerate(inspect.signature(value).parameters.values()):
        if parameter.name != "self":
            place = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else position
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"python {name}({parameter.name}{default}) {place}"
    returned = inspect.signature(value).return_annotation
    if dataclasses.is_dataclass(returned):
        yield from _members(f"{name}()", returned)


def _members(name, kind):
    if dataclasses.is_dataclass(kind):
        for field in dataclasses.fields(kind):
            yield f"python {name}.{field.name}"
            for inner in (field.type, *typing.get_args(field.type)):
                if dataclasses.is_dataclass(inner):
                    yield from _members(f"{name}.{field.name}", inner)
    for base in kind.__mro__:
        own = vars(base) if base.__module__.startswith("sequester") else {}
        for member, value in own.items():
            if inspect.isfunction(value) and not member.startswith("_"):
                yield from _object(f"{name}.{member}", value)
            elif isinstance(value, property):
                yield f"python {name}.{member}"


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for position, argument in enumerate(arguments):
            yield f"command {name} argument {position}{' required' if argument.required else ''}"
        for option in (each for each in command.params if each not in arguments):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"command {name} {flag}{' required' if option.required else ''}"
                for choice in _choices(hints[option.name]):
                    yield f"command {name} {flag} {choice}"


def _choices(hint):
    if typing.get_origin(hint) is typing.Literal:
        return typing.get_args(hint)
    return [choice for inner in typing.get_args(hint) for choice in _choices(inner)]


def _plan_keys():
    schema = Plan.model_json_schema()

    def walk(node, key):
        if "$ref" in node:
            yield from walk(schema["$defs"][node["$ref"].rpartition("/")[2]], key)
        for branch in (*node.get("anyOf", ()), *node.get("oneOf", ())):
            yield from walk(branch, key)
        for choice in [node["const"]] if "const" in node else node.get("enum", ()):
            yield f"plan {key}: {choice}"
        for name, inner in node.get("properties", {}).items():
            path = f"{key}.{name}".lstrip(".")
            # A registration leaves defaults out, so a changed default would change a pinned plan.
            default = inner.get("default")
            yield f"plan {path}" + ("" if isinstance(default, dict | None) else f" = {default!r}")
            yield from walk(inner, path)
        for inner in (node.get("items"), node.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from walk(inner, f"{key}.*")

    yield from walk(schema, "")


def _names():
    yield from (f"interval {method}" for method in INTERVAL_METHODS)
    for task in TASK_NAMES:
        yield from (f"metric {task} {name}" for name in get_task(task).metrics)


if __name__ == "__main__":
    print("\n".join(public_surface()))
