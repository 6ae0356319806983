import pytest

from sequester.report import write_report
from support.browser import chromium
from support.summaries import event, sound_summary

OVERFLOWING = """
[...document.querySelectorAll("body *:not(.scroll *)")]
  .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
  .map(each => each.outerHTML.slice(0, 80))
"""
LONG_NAMES = ("Universitätsklinikum_" + "x" * 43, "東京大学医学部附属病院", "مستشفى")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def awkward():
    """Twelve cohorts, long names, and markup where users type."""
    markup = '<img src="missing.png"><script>document.title = "ran"</script>' + "y" * 90
    changes = {"plan.study.title": markup, "events": [event("disclosure", "test", reason=markup)]}
    return sound_summary(changes, cohorts=[*LONG_NAMES, *map("site_{}".format, range(9))])


@pytest.mark.parametrize("name", ["heart", "multiclass", "survival", "awkward"])
def test_the_page_asks_for_nothing_has_no_error_and_fits(browser, request, tmp_path, name):
    write_report(request.getfixturevalue(name), tmp_path)
    page = tmp_path / "report.html"
    for width, height in ((390, 844), (1280, 800)):
        browser.open(page, width=width, height=height)
        assert browser.evaluate(OVERFLOWING) == []
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert browser.evaluate("document.scripts.length") == 0
        asked = [each["request"]["url"] for each in browser.reported("Network.requestWillBeSent")]
        assert [url for url in asked if not url.startswith("data:")] == [page.as_uri()]
        assert browser.reported("Log.entryAdded") == []
        assert browser.reported("Runtime.exceptionThrown") == []

    assert browser.evaluate("document.querySelector('header').getBoundingClientRect().bottom") < 800
    scrolling = (
        "[...document.querySelectorAll('.scroll')].filter(e => e.scrollWidth > e.clientWidth)"
    )
    assert browser.evaluate(f"{scrolling}.length") == 0
