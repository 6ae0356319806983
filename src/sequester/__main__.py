"""The `sequester` command, for which `python -m sequester` can stand in."""

import sys


def main() -> None:
    """Run a command. A stage starts without the parser of flags and the other commands."""
    match sys.argv[1:]:
        case ["stage", name, *arguments] if not name.startswith("-"):
            from sequester.cli import stage

            stage.command([name, *arguments])
        case _:
            from sequester.cli import main as commands

            commands.main()


if __name__ == "__main__":
    main()
