"""The entry point: gathers the subcommands and turns errors into exit codes."""

import importlib
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sequester import __version__
from sequester.cli import stage
from sequester.errors import InputError, SequesterError
from sequester.files import print_as_utf8

PANELS = {
    "Set up a study": ["init", "sample-size", "upgrade"],
    "Open a held-out set": ["status", "rehearse", "register", "look"],
    "Record a change or a disclosure": ["freeze", "disclose"],
    "Work with others": ["diff", "resolve", "sync", "push"],
    "Hand over and audit": ["log", "verify", "sign", "timestamp", "export", "pdf"],
    "Without a study": ["score"],
}
INTERRUPTED = 130


class _Command(TyperCommand):
    """Refuses a repeated flag, of which the parser would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for flag in given:
            if given.count(flag) > 1 and not flag.multiple:
                raise InputError(f"{flag.opts[0]} is given more than once; give it once.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for panel, names in PANELS.items():
    for name in names:
        module = importlib.import_module(f"sequester.cli.{name.replace('-', '_')}")
        app.command(name, cls=_Command, rich_help_panel=panel)(module.command)
app.command("stage", hidden=True)(stage.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sequester {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Evaluate a model on data that stays frozen, and record every look at it.

    Start with `sequester init`. In the study that it makes, `dvc repro` runs the pipeline.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit 0 is fine, 1 is refused or failed, 2 is bad input or usage."""
    print_as_utf8()
    try:
        app(args=arguments, prog_name="sequester")
    except SequesterError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
