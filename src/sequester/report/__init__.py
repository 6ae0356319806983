"""The report: it presents stored results and estimates nothing."""

from pathlib import Path

from sequester.files import Json, write_atomically


def write_report(summary: Json, folder: str | Path) -> None:
    """Write `report.html` and `report.md`."""
    text = "\n".join(f"{name}: {each['state']}" for name, each in summary["sets"].items())
    write_atomically(Path(folder) / "report.md", text + "\n")
    write_atomically(Path(folder) / "report.html", f"<!doctype html>\n<pre>{text}</pre>\n")
    print(f"The report is {Path(folder) / 'report.html'}")
