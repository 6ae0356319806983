import shutil
import subprocess
import sys

import pytest

from sequester.report import write_report
from support.studies import small_study


@pytest.fixture
def study(tmp_path):
    study = small_study(tmp_path / "study", tables={})
    (study / "reports").mkdir()
    return study


def text_of(path):
    if shutil.which("pdftotext") is None:
        pytest.skip("pdftotext is not on PATH")
    return subprocess.check_output(["pdftotext", path, "-"], text=True)


def test_the_pdf_holds_the_text_and_the_figures(study, survival):
    pytest.importorskip("weasyprint")
    write_report(survival, study / "reports")
    assert "report.pdf" in study.sequester("pdf").text
    text = text_of(study / "reports/report.pdf")
    assert "No goal was set" in text.split("\f")[0]
    assert "Risk threshold" in text


def test_nothing_outside_the_page_is_loaded(study):
    pytest.importorskip("weasyprint")
    (study / "outside.css").write_text("p::after { content: 'outside' }")
    link = f'<link rel="stylesheet" href="{(study / "outside.css").as_uri()}">'
    (study / "reports/report.html").write_text(f"{link}<p>inside</p>")
    study.sequester("pdf", "out/paper.pdf")
    assert text_of(study / "out/paper.pdf").strip() == "inside"


def test_without_the_extra_it_says_how_to_install_it(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    (study / "reports/report.html").write_text("<p>inside</p>")
    assert "its `pdf` extra" in study.sequester("pdf", expect=1).text


def test_without_a_report_it_says_how_to_make_one(study):
    assert "run `dvc repro`" in study.sequester("pdf", expect=2).text


def test_it_will_not_write_over_a_file_that_is_no_pdf(study):
    assert "ends in .pdf" in study.sequester("pdf", "params.yaml", expect=2).text
