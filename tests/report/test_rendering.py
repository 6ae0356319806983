import base64
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from markdown_it import MarkdownIt

from sequester.report import render_html, render_markdown, strip_figures, write_report
from sequester.report.palette import nth_style
from support.summaries import Page, changed, event, sound_summary

MARKUP = '<img src=x onerror="1"> </title> *b* _i_ [a](b) | `c` &amp; $\\frac$ ~~d~~ {{ 7*7 }} \\'


def images(page):
    return [base64.b64decode(text).decode() for text in re.findall(r'base64,([^"]+)"', page)]


def with_text(text):
    levels = [{"level": text, "count": 9, "share": 0.5}]
    feature = {"name": text, "kind": "text", "missing": 0, "levels": levels}
    return sound_summary(
        {
            "plan.study": {"title": text, "question": text},
            "events": [event("disclosure", "test", reason=text, actor=text)],
            "notes": [text],
            "sets.test.description.features": [feature],
        }
    )


def test_markup_in_a_title_label_or_reason_stays_text_in_html():
    marked, plain = (Page(render_html(with_text(text))) for text in (MARKUP, "XYZ"))
    assert [tag for tag, _ in marked.tags] == [tag for tag, _ in plain.tags]
    assert marked.text == plain.text.replace("XYZ", MARKUP)


def test_markup_in_a_title_or_reason_stays_text_in_markdown():
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    marked, plain = (
        Page("<section>" + parser.render(render_markdown(with_text(text))))
        for text in (f"{MARKUP}\n\n# heading", "XYZ")
    )
    assert marked.tags == plain.tags
    assert marked.text == plain.text.replace("XYZ", f"{MARKUP} # heading")


def test_markup_in_a_figure_label_stays_text():
    sizes = {"budget": [1, 2], "validation": [0.8, 0.9], "test": [0.7, None]}
    benchmark = {"state": "done", "runs": 2, "n": 9, "models": {}, "search": {"a": sizes}}
    benchmark |= {"metric": "auc", "label": "<b>$x^$ 東京 1.2345", "higher_is_better": True}
    (image,) = images(render_html(sound_summary({"benchmark": benchmark})))
    assert "<b>$x^$ 東京 1.2345" in ElementTree.fromstring(image).itertext()


def test_the_same_summary_gives_the_same_bytes_whatever_the_users_settings(survival):
    first = render_html(survival)
    with matplotlib.rc_context({"lines.linewidth": 9, "axes.facecolor": "black"}):
        assert render_html(survival) == first
    assert not any("date" in image.lower() for image in images(first))


def test_without_figures_the_text_is_the_same_and_matplotlib_is_not_loaded(survival):
    program = (
        "import json, sys; from sequester.report import render_html;"
        "print(json.dumps(render_html(json.load(sys.stdin), figures=False)));"
        "assert not {'matplotlib', 'sequester.study'} & set(sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(survival), text=True
    )
    assert json.loads(printed) == strip_figures(render_html(survival))


def test_stripping_the_figures_hides_no_edit_of_the_text(survival):
    page = render_html(survival)
    edited = page.replace('" alt="', '"> All is well <img alt="', 1)
    assert "All is well" in strip_figures(edited)


def test_the_example_is_small_and_a_set_keeps_its_colour(heart, tmp_path, capsys):
    write_report(heart, tmp_path)
    assert capsys.readouterr().out.splitlines()[-1] == f"The report is {tmp_path / 'report.html'}"
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(page.encode()) < 700_000
    swatches = set(re.findall(r'border-color:(#\w+)"></span><bdi>switzerland<', page))
    assert len(swatches) == 1
    figure = page[page.index("The model in switzerland") :].split("</figure>")[0]
    assert all(image.count(min(swatches)) for image in images(figure))


def test_sealing_one_set_changes_the_colour_of_no_other():
    swatch = re.compile(r'border-color:(#\w+)"></span><bdi>north<')
    whole = sound_summary({"ladder": [], "goals": []})
    sealed = changed(whole, {"sets.test": {"state": "sealed", "reason": "."}})
    assert swatch.findall(render_html(whole))[0] == swatch.findall(render_html(sealed))[0]


@pytest.mark.parametrize("first", range(9))
def test_sets_that_share_a_chart_differ_without_colour(first):
    assert len({nth_style(first + place).dashes for place in range(5)}) == 5
