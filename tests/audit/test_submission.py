"""What an archive holds for a submission, and what `verify` makes of it."""

import base64
import csv
import io
import json
import re
import sys
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from sequester.report.blocks import Figure, Panel
from sequester.report.figures.standalone import figure_drawing
from sequester.report.rendering import render_drawing
from support.audits import failures, members, new_signer, repack, unchecked, verify, with_value
from support.studies import small_study
from support.summaries import Page

MARKUP = '=1+1 <script>alert("x")</script> &amp;'
FACTORY = """from sklearn.linear_model import LogisticRegression

def make(C):
    return LogisticRegression(C=C)
"""


def export(study, *options):
    printed = study.sequester("export", "study.zip", "--force", "--no-pdf", *options).text
    return members(study / "study.zip"), printed


def rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def _revised(tmp_path_factory):
    """A study with code of its own, whose second model has had a look after the first."""
    changes = {"models.logistic.estimator": "own.make", "data.external": {}, "study.title": MARKUP}
    study = small_study(tmp_path_factory.mktemp("revised") / "study", changes)
    (study / "models/own.py").write_text(FACTORY)
    (study / "models/environment.yml").write_text("dependencies: [python]\n")
    (study / "models/weights.json").write_text('{"w": "held-weights"}')
    (study / "models/scores.csv").write_text("id,y\nheld-labels\n")
    (study / "models/notes.ipynb").write_text('{"outputs": "held-labels"}')
    (study / "models/as_code.py").write_text("# held-weights\n" + "w = 1\n" * 40_000)
    (study / "models/fetch.sh").write_text("# https://me:the-password@example.org/w\n")
    (study / "models/link.py").symlink_to("scores.csv")
    (study / "requirements.txt").write_text("own @ https://me:the-password@example.org/own.whl\n")
    study.build()
    study.sequester("register", "test")
    study.finish()
    study.commit("The first model")
    study.change_plan({"models.logistic.params.C": 0.001})
    study.build()
    study.sequester("register", "test", "--reason", MARKUP)
    study.finish()
    study.commit("The second model")
    export(study)
    return study


@pytest.fixture
def revised(_revised, tmp_path):
    return _revised.copy(tmp_path / "study")


@pytest.fixture
def files(_revised):
    return members(_revised / "study.zip")


def test_scripts_and_environment_go_in_and_nothing_else_of_models(files, _revised):
    assert {name for name in files if name.startswith(("models/", "environment/"))} == {
        "models/own.py",
        "models/environment.yml",
        "environment/requirements.txt",
    }
    assert files["models/own.py"].decode() == FACTORY
    for secret in (b"held-weights", b"held-labels", b"the-password"):
        assert not any(secret in content for content in files.values())
    checks = verify(_revised, "study.zip")
    assert "models/own.py" in checks["code"]["notes"][0]
    assert "not in the archive: models/as_code.py" in unchecked(checks)["code"]
    assert "models/weights.json" in Page(files["index.html"].decode()).sections["left-out"]


def test_another_registered_file_goes_in_when_asked_for(revised):
    files, printed = export(revised, "--include", "models/weights.json")
    assert b"held-weights" in files["models/weights.json"]
    assert re.search("Read these before you send it.*models/weights.json", printed)
    verify(revised, "study.zip")
    asked = ("export", "other.zip", "--cases", "--include", "data/raw/main.csv")
    said = revised.sequester(*asked, expect=2).text
    assert "no file in models/ that a registration pins" in said
    assert revised.entries("disclosure") == []


@pytest.mark.parametrize(
    ("name", "content", "check"),
    [
        ("models/own.py", "pass\n", "code"),
        ("models/own.py", None, "contents"),
        ("models/more.py", "pass\n", "contents"),
        ("index.html", "<p>Approved by all.</p>", "contents"),
        ("tables/table-01.csv", "Set\n", "contents"),
        ("figures/figure-02.svg", "<svg/>", "contents"),
        ("figures/figure-99.svg", "<svg/>", "contents"),
        ("earlier/0/reports/report.html", "<p>All was well.</p>", "contents"),
    ],
)
def test_a_change_fails_even_under_a_new_manifest(revised, name, content, check):
    repack(revised / "study.zip", {name: content}, new_manifest=True)
    assert (name if content else "index.html") in failures(revised, "study.zip")[check]


def test_each_figure_and_table_has_a_file_under_its_number(files):
    page, captions = files["reports/report.html"].decode(), files["captions.txt"].decode()
    for kind, suffix in (("table", "csv"), ("figure", "svg")):
        shown = re.findall(rf'<figcaption class="{kind}">(.*?)</figcaption>', page)
        names = sorted(name for name in files if name.startswith(f"{kind}s/{kind}-"))
        assert len(names) == len(shown) > 1
        for number, caption in enumerate(shown, start=1):
            title = Page(f'<section id="a">{caption}').text
            assert (
                f"{kind}-{number:02}.{suffix}\n{kind.capitalize()} {number}. {title}\n" in captions
            )
    auc = json.loads(files["reports/test/results.json"])["sets"]["test"]["metrics"]["auc"]
    text = f"{auc['estimate']:.3f} ({auc['low']:.3f} to {auc['high']:.3f})"
    headline = rows(files[re.search(r"(\S+)\nTable \d+\. Headline", captions)[1]])
    assert headline[0][1] == "AUC"
    assert headline[-1][:2] == ["test (post hoc), n = 60", text]
    assert text in ElementTree.fromstring(files["figures/summary.svg"]).itertext()
    drawings = [ElementTree.fromstring(files[name]) for name in files if name.endswith(".svg")]
    assert any("Sensitivity" in each.itertext() for each in drawings)


def test_users_text_stays_text_on_the_cover_and_in_the_tables(files):
    cover = Page(files["index.html"].decode())
    assert "script" not in {tag for tag, _ in cover.tags}
    assert MARKUP in cover.sections["header"]
    tables = (rows(files[name]) for name in files if name.startswith("tables/"))
    cells = {cell for table in tables for row in table for cell in row}
    assert f"'{MARKUP}" in cells and MARKUP not in cells


def test_a_chart_that_is_more_than_shapes_stays_an_image():
    image = base64.b64encode(b'<svg onload="x"><script>x</script></svg>').decode()
    drawn = render_drawing(figure_drawing(Figure(MARKUP, [Panel(MARKUP, print)]), [image]))
    tags = {each.tag.rpartition("}")[2] for each in ElementTree.fromstring(drawn).iter()}
    assert tags == {"svg", "title", "rect", "text", "image"}


def test_every_link_of_the_cover_leads_to_a_file(files):
    links = [found["href"] for tag, found in Page(files["index.html"].decode()).tags if tag == "a"]
    names = {unquote(link).removeprefix("./") for link in links}
    assert {"models/own.py", "tables/table-01.csv"} < names <= files.keys()


def test_the_cover_lists_each_signature_and_what_came_after_it(revised, files, tmp_path):
    assert "Nobody has signed" in Page(files["index.html"].decode()).sections["signatures"]
    key = new_signer(revised, tmp_path)
    revised.sequester("sign", "--meaning", "review", "--key", key)
    revised.sequester("disclose", "test", "--reason", "Seen")
    revised.run("report")
    revised.sequester("sign", "--meaning", "approval", "--key", key)
    listed = Page(export(revised)[0]["index.html"].decode()).sections["signatures"]
    assert re.search(
        "review Test <test@example.org> .* not 1 later event approval Test .* every registration",
        listed,
    )
    verify(revised, "study.zip")


def test_the_report_of_a_superseded_look_is_the_committed_one_and_is_checked(revised, files):
    folder = f"earlier/{revised.git('rev-parse', 'HEAD~').text[:12]}"
    page = f"{folder}/reports/report.html"
    assert files[page].decode() == revised.git("show", "HEAD~:reports/report.html").text
    assert folder in verify(revised, "study.zip")["earlier"]["notes"][0]
    results = f"{folder}/reports/test/results.json"
    edits = {
        page: files[page].replace(b"goal was met", b"goal was not met"),
        results: with_value(files[results], "sets.test.metrics.auc.low", 0.99),
    }
    for name, content in edits.items():
        repack(revised / "study.zip", files | {name: content}, new_manifest=True)
        assert name.removeprefix(f"{folder}/") in failures(revised, "study.zip")["earlier"]


def test_a_report_that_git_lacks_is_named_as_left_out(revised):
    revised.git("reset", "-q", "--soft", "HEAD~")
    revised.git("commit", "-q", "--amend", "-m", "Both models at once")
    files, printed = export(revised)
    assert not any(name.startswith("earlier/") for name in files)
    assert "Left out: The report of the superseded look at test" in printed
    assert "no report of the superseded look" in unchecked(verify(revised, "study.zip"))["earlier"]


def test_the_pdf_goes_in_where_it_can_be_made(revised, monkeypatch):
    pytest.importorskip("weasyprint")
    revised.sequester("export", "with.zip")
    assert members(revised / "with.zip")["report.pdf"].startswith(b"%PDF")
    assert "report.pdf was not compared" in unchecked(verify(revised, "with.zip"))["contents"]
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    assert "its `pdf` extra" in revised.sequester("export", "without.zip").text
    assert "report.pdf" not in members(revised / "without.zip")
    assert verify(revised, "without.zip")["contents"]["status"] == "passed"


def test_what_another_version_presented_is_named_as_unchecked(revised, files):
    about = with_value(files["archive.json"], "software.sequester", "9.0.0")
    repack(revised / "study.zip", {"archive.json": about, "index.html": "."}, new_manifest=True)
    assert "index.html" in unchecked(verify(revised, "study.zip"))["contents"]
