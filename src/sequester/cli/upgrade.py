"""`sequester upgrade`."""

from sequester import __version__
from sequester.cli.studies import open_study
from sequester.terminal import printable


def command() -> None:
    """Refresh the study's copies of dvc.yaml, stages/, the workflow and the pinned versions.

    It marks generated files in .gitattributes. A file that you have edited is left as it is,
    and its differences are shown.
    """
    from sequester.scaffold.upgrading import upgrade

    changes = upgrade(open_study())
    for change in changes:
        if change.outcome != "edited":
            print(f"{change.outcome.capitalize()} {change.name}.")
    edited = [change for change in changes if change.outcome == "edited"]
    for change in edited:
        print(f"\nKept {change.name}, which you have edited:")
        print("\n".join(map(printable, change.diff.splitlines())))
    if edited:
        print("\nMerge what you need by hand. To take a file whole, empty it and upgrade again.")
    if len(edited) < len(changes):
        print("Run `dvc repro`, and commit.")
    if not changes:
        print(f"The study is up to date with Sequester {__version__}.")
