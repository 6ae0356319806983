"""What a release offers must keep working. A line of public_surface.txt is never removed."""

from pathlib import Path

from support.surface import public_surface

PROMISED = set(Path(__file__).with_name("public_surface.txt").read_text().splitlines())


def test_nothing_that_was_promised_is_gone():
    assert sorted(PROMISED - set(public_surface())) == []


def test_everything_public_is_listed():
    assert sorted(set(public_surface()) - PROMISED) == [], "add these to public_surface.txt"
