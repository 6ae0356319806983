"""What holds for the README and every page of the manual."""

import doctest
import re
import shlex

import pytest
import typer.main

import sequester
from sequester.cli.main import app
from support.studies import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target


@every_page
def test_python_sessions_print_what_they_show(page):
    assert doctest.testfile(str(page), module_relative=False).failed == 0


@every_page
def test_commands_and_flags_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|\$ |`)sequester ([a-z][^`\n]*)", text, flags=re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        options = COMMANDS[name].params
        known = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= {*known, "--help"}, line


def test_the_index_links_every_page():
    index = PROJECT / "docs/README.md"
    others = [page.name for page in PAGES[1:] if page != index]
    assert [name for name in others if f"({name})" not in index.read_text()] == []


def test_every_command_and_public_name_is_documented():
    page = (PROJECT / "docs/commands.md").read_text()
    names = [*(f"sequester {name}" for name in COMMANDS), *sequester.__all__]
    assert [name for name in names if f"`{name}`" not in page] == []
